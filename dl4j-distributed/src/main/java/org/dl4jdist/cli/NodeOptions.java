package org.dl4jdist.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.launch.Gpus;
import org.dl4jdist.launch.HostFile;
import org.dl4jdist.launch.HostFile.Host;
import org.dl4jdist.launch.Node;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say where ranks run. They are torchrun's wherever torchrun has one. */
final class NodeOptions {
  private static final Pattern ENDPOINT =
      Pattern.compile("(?:\\[(?<bracketed>.+)]|(?<name>[^:]+))(?::(?<port>\\d{1,5}))?");

  @Option(
      names = {"--np", "--nproc-per-node", "--nproc_per_node"},
      paramLabel = "N",
      description = "Ranks on each node: a number, gpu, cpu or auto (default: 1).")
  @Nullable String ranksPerNode;

  @Option(names = "--nnodes", paramLabel = "N", description = "Nodes, each with its own launcher.")
  private int nodes = 1;

  @Option(
      names = {"--node-rank", "--node_rank"},
      paramLabel = "I",
      description = "This node's number (default: Slurm's or Kubernetes').")
  private @Nullable Integer nodeRank;

  @Option(
      names = {"--master-addr", "--master_addr"},
      paramLabel = "HOST",
      description = "Node 0's address.")
  private @Nullable String masterAddress;

  @Option(
      names = {"--master-port", "--master_port"},
      paramLabel = "PORT",
      description = "Node 0's port (default: a free one; with --nnodes, 29500).")
  private int masterPort;

  @Option(
      names = "--ranks-per-node",
      paramLabel = "N",
      split = ",",
      description = "Each node's ranks, where they differ: 4,4,2. Replaces -n and --nnodes.")
  private List<Integer> unequal = List.of();

  @Option(
      names = "--hostfile",
      paramLabel = "FILE",
      description = "Start all nodes over ssh. Lines: host, host:4 or host slots=4.")
  private @Nullable Path hostFile;

  @Option(
      names = "--ssh",
      paramLabel = "COMMAND",
      description = "How to reach those hosts, such as 'ssh -p 2222' (default: ssh).")
  private String ssh = "ssh";

  @Option(
      names = {"--rdzv-endpoint", "--rdzv_endpoint"},
      paramLabel = "HOST[:PORT]",
      description = "--master-addr and --master-port in one.")
  void endpoint(String endpoint) {
    Matcher match = ENDPOINT.matcher(endpoint);
    if (!match.matches()) {
      throw new IllegalArgumentException("'" + endpoint + "' is not HOST or HOST:PORT");
    }
    masterAddress = Objects.requireNonNullElse(match.group("name"), match.group("bracketed"));
    masterPort = match.group("port") == null ? masterPort : Integer.parseInt(match.group("port"));
  }

  // These let a torchrun command line work as it is. Nodes always meet at node 0.
  @Option(names = "--standalone", hidden = true)
  @SuppressWarnings("UnusedVariable")
  private boolean standalone;

  @Option(
      names = {"--rdzv-backend", "--rdzv_backend", "--rdzv-id", "--rdzv_id"},
      hidden = true)
  @SuppressWarnings("UnusedVariable")
  private List<String> rendezvous = List.of();

  /** Returns the hosts to reach over ssh; none without a host file. */
  List<Host> hosts() throws IOException {
    if (hostFile == null) {
      return List.of();
    }
    if (nodes != 1 || nodeRank != null || !unequal.isEmpty()) {
      throw new IllegalArgumentException(
          "--hostfile starts every node itself; leave out --nnodes, --node-rank and"
              + " --ranks-per-node");
    }
    return HostFile.read(hostFile, ranksPerNode());
  }

  List<String> ssh() {
    return List.of(ssh.strip().split("\\s+"));
  }

  /** Returns this launcher's part of the job: all of it, if there are {@code hosts}. */
  Node node(List<Host> hosts) {
    if (!hosts.isEmpty()) {
      int size = hosts.stream().mapToInt(Host::slots).sum();
      return new Node(0, 1, 0, size, size, masterAddress, masterPort);
    }
    List<Integer> counts = counts();
    boolean several = counts.size() > 1;
    int index = nodeRank != null ? nodeRank : several ? schedulersNodeRank() : 0;
    if (several && masterAddress == null) {
      throw new IllegalArgumentException("several nodes need --master-addr, node 0's address");
    }
    return new Node(
        index,
        counts.size(),
        counts.stream().limit(Math.max(0, index)).mapToInt(count -> count).sum(),
        counts.get(Math.floorMod(index, counts.size())),
        counts.stream().mapToInt(count -> count).sum(),
        masterAddress,
        several && masterPort == 0 ? Placement.DEFAULT_PORT : masterPort);
  }

  private List<Integer> counts() {
    if (!unequal.isEmpty() && (ranksPerNode != null || nodes != 1)) {
      throw new IllegalArgumentException("--ranks-per-node replaces -n and --nnodes");
    }
    if (nodes < 1 || nodes > Placement.MAX_SIZE) {
      throw new IllegalArgumentException("--nnodes must be at least 1, not " + nodes);
    }
    List<Integer> counts = unequal.isEmpty() ? Collections.nCopies(nodes, ranksPerNode()) : unequal;
    if (counts.stream().anyMatch(count -> count < 1)
        || counts.stream().mapToLong(count -> count).sum() > Placement.MAX_SIZE) {
      throw new IllegalArgumentException(
          "every node needs at least one rank, and a job has at most " + Placement.MAX_SIZE);
    }
    return counts;
  }

  private int ranksPerNode() {
    String text = Objects.requireNonNullElse(ranksPerNode, "1");
    if (text.matches("\\d{1,9}")) {
      return Integer.parseInt(text);
    }
    if (!List.of("gpu", "cpu", "auto").contains(text)) {
      throw new IllegalArgumentException("-n takes a number, gpu, cpu or auto, not '" + text + "'");
    }
    int gpus = text.equals("cpu") ? 0 : Gpus.count();
    if (gpus == 0 && text.equals("gpu")) {
      throw new IllegalArgumentException("-n gpu found no NVIDIA GPU on this machine");
    }
    return gpus > 0 ? gpus : Runtime.getRuntime().availableProcessors();
  }

  private static int schedulersNodeRank() {
    return Stream.of("SLURM_NODEID", "JOB_COMPLETION_INDEX")
        .map(name -> System.getenv().getOrDefault(name, ""))
        .filter(value -> value.matches("\\d{1,9}"))
        .map(Integer::valueOf)
        .findFirst()
        .orElseThrow(
            () -> new IllegalArgumentException("several nodes need --node-rank, counting from 0"));
  }
}
