package org.dl4jdist.collectives.kit;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.algorithm.Algorithm;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.bench.Bench;
import org.dl4jdist.collectives.bench.BenchOptions;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.settings.Settings;
import picocli.CommandLine;

/** What the kit does on a machine, in order. */
final class Stages {
  /** Throws if the stage fails, and otherwise returns what the report should show. */
  @FunctionalInterface
  interface Body {
    String run(Duration limit) throws Exception;
  }

  record Stage(String name, Body body) {}

  private static final int MAX_RANKS = 8;

  private final int gpus;
  private final boolean quick;
  private final List<Stage> stages = new ArrayList<>();

  private Stages(int gpus, boolean quick) {
    this.gpus = gpus;
    this.quick = quick;
  }

  /** Returns the stages for a machine, which include NCCL's if it has that library. */
  static List<Stage> list(int gpus, boolean quick, boolean hasNccl) {
    Stages all = new Stages(gpus, quick);
    int ranks = Math.max(2, Math.min(gpus, MAX_RANKS));
    for (Protocol protocol : Protocol.values()) {
      all.addThreads(ranks, protocol);
    }
    Settings tcp =
        settings()
            .set("NCCL_P2P_DISABLE", 1)
            .set("NCCL_SHM_DISABLE", 1)
            .set("NCCL_NET", "Socket")
            .build();
    all.inThreads("conformance, TCP", Drill.CONFORM, tcp.forThreads(2));
    all.inThreads("rounding as on the host", Drill.ROUND, settings().build().forThreads(2));
    List<Map<String, String>> pair = Collections.nCopies(2, Map.of("DL4J_DIST_BACKEND", "engine"));
    all.inProcesses("conformance, CUDA IPC", Drill.CONFORM, pair);
    all.inProcesses("a dead rank", Drill.DIE, pair);
    all.stages.add(new Stage("benchmark, " + ranks + " threads", t -> all.benchmark(ranks, t)));
    all.stages.add(new Stage("beside a device copy, 2 threads on one GPU", all::compare));
    if (hasNccl) {
      all.inProcesses("conformance, the nccl backend", Drill.CONFORM_IF_ABLE, all.ncclPair());
    }
    return all.stages;
  }

  private void addThreads(int ranks, Protocol protocol) {
    String label = protocol.label();
    Settings peers = settings().set("NCCL_PROTO", label).build();
    Settings pinned = peers.toBuilder().set("NCCL_P2P_DISABLE", 1).build();
    inThreads("conformance, peer access, " + label, Drill.CONFORM, peers.forThreads(ranks));
    inThreads("conformance, pinned memory, " + label, Drill.CONFORM, pinned.forThreads(ranks));
    Settings wide = peers.toBuilder().set("NCCL_MIN_NCHANNELS", 4).build();
    inThreads("soak, " + label, Drill.SOAK, wide.forThreads(3));
    inThreads("calls that disagree, " + label, Drill.DISAGREE, peers.forThreads(2));
    stages.add(new Stage("every algorithm, " + label + ", 4 threads", t -> algorithms(peers, t)));
  }

  /** The ranks pose as two nodes, since some algorithms need that. */
  private String algorithms(Settings base, Duration limit) {
    long start = System.nanoTime();
    for (Algorithm algorithm : Algorithm.values()) {
      List<Settings> ranks =
          base.toBuilder().set("NCCL_ALGO", algorithm.label()).build().forThreads(4).stream()
              .map(own -> own.toBuilder().set("NCCL_HOSTID", "node" + own.rank() / 2).build())
              .toList();
      drill(Drill.SAMPLE, ranks, limit.minusNanos(System.nanoTime() - start));
    }
    return "";
  }

  /**
   * NCCL refuses two ranks of one node on one GPU, so there they pose as two nodes. Past two ranks,
   * its averages round differently from ours.
   */
  private List<Map<String, String>> ncclPair() {
    return IntStream.range(0, 2)
        .mapToObj(rank -> "node" + (gpus == 1 ? rank : 0))
        .map(node -> Map.of("DL4J_DIST_BACKEND", "nccl", "NCCL_HOSTID", node))
        .toList();
  }

  private static Settings.Builder settings() {
    return Settings.fromEnvironment().toBuilder();
  }

  private void inThreads(String name, Drill drill, List<Settings> ranks) {
    stages.add(
        new Stage(name + ", " + ranks.size() + " threads", limit -> drill(drill, ranks, limit)));
  }

  private String drill(Drill drill, List<Settings> ranks, Duration limit) {
    ThreadRanks.call(
        ranks,
        limit,
        world -> {
          drill.run(world, quick);
          return true;
        });
    return "";
  }

  private void inProcesses(String name, Drill drill, List<Map<String, String>> ranks) {
    Body body =
        limit -> {
          RankProcesses.run(drill, quick, ranks, limit);
          return "";
        };
    stages.add(new Stage(name + ", " + ranks.size() + " processes", body));
  }

  private String benchmark(int size, Duration limit) {
    BenchOptions options = new BenchOptions();
    new CommandLine(options)
        .parseArgs(
            "all_reduce",
            "--device=cuda",
            "--stepfactor=" + (quick ? 64 : 2),
            "--maxbytes=" + (quick ? "64K" : "256M"),
            "--min-time=" + (quick ? 0 : 0.01),
            "--jit-time=" + (quick ? 0 : 3));
    StringWriter table = new StringWriter();
    PrintWriter out = new PrintWriter(table);
    List<Settings> ranks = settings().build().forThreads(size);
    if (ThreadRanks.<Long>call(ranks, limit, world -> Bench.run(options, world, out)).get(0) > 0) {
      throw new AssertionError("Some results are wrong.\n" + table);
    }
    return table.toString();
  }

  private String compare(Duration limit) {
    Gpu gpu = Cuda.forLocalRank(0);
    // Both ranks' blocks must be on the GPU at once.
    int most = quick ? 2 : Math.min(64, gpu.multiprocessors() / 2);
    long bytes = quick ? 1 << 20 : 256 << 20;
    return IntStream.of(Math.max(1, most / 2), most)
        .mapToObj(channels -> CopyRatio.measure(gpu, bytes, channels, settings().build(), limit))
        .map(CopyRatio::toString)
        .collect(Collectors.joining("\n"));
  }
}
