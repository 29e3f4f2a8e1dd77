package org.dl4jdist.launch;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.dl4jdist.collectives.settings.PortRange;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.launch.HostFile.Host;

/** The ranks on the hosts of a host file. */
final class RemoteNodes implements Ranks {
  /** The variables that follow the job to other hosts, by the start of their names. */
  private static final List<String> FORWARDED = List.of("DL4J_DIST_", "NCCL_", "OMP_", "OPENBLAS_");

  /** Nobody here can see which ports are free there. These lie below the ephemeral ones. */
  private static final PortRange PORTS = new PortRange(20000, 29000);

  private final Job job;
  private final List<Host> hosts;
  private final List<String> ssh;
  private final Terminal terminal;
  private final String master;

  RemoteNodes(Job job, List<Host> hosts, List<String> ssh, Terminal terminal) {
    for (Map.Entry<String, String> variable : System.getenv().entrySet()) {
      if (FORWARDED.stream().anyMatch(variable.getKey()::startsWith)) {
        job = job.with(variable.getKey(), job.variable(variable.getKey()));
      }
    }
    this.job = job;
    this.hosts = hosts;
    this.ssh = ssh;
    this.terminal = terminal;
    master = Objects.requireNonNullElse(job.node().masterAddress(), hosts.get(0).name());
    if (master.equals(SshLink.LOCALHOST) && hosts.size() > 1) {
      throw new IllegalArgumentException(
          "the first host is localhost, so give the others its address with --master-addr");
    }
  }

  @Override
  public void start(Supervisor supervisor, int attempt) throws IOException {
    int port = job.node().masterPort();
    if (port == 0) {
      PortRange allowed = Launcher.settings(job).get(Variable.PORT_RANGE);
      PortRange range = allowed.equals(PortRange.ANY) ? PORTS : allowed;
      port = ThreadLocalRandom.current().nextInt(range.first(), range.last() + 1);
    }
    int first = 0;
    for (int i = 0; i < hosts.size(); i++) {
      Host host = hosts.get(i);
      var node =
          new Node(i, hosts.size(), first, host.slots(), job.node().worldSize(), master, port);
      var order = new Agent.Order(job.on(node), attempt);
      supervisor.start(() -> new SshLink(host, ssh, order, terminal));
      first += host.slots();
    }
  }
}
