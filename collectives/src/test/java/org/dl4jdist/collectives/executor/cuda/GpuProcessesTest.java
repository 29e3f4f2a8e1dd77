package org.dl4jdist.collectives.executor.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two JVMs that run several jobs together, until one is killed in the last. */
class GpuProcessesTest {
  private static final long LIMIT_MINUTES = 5;
  private static final String SPINNING = "spinning";

  /** The second rank sees its own GPU alone, as under a batch system. */
  private static final List<String> VISIBLE = List.of("2,5", "5");

  @Test
  void processesPassEveryCaseOnEveryPathAndSurviveAKilledRank(@TempDir Path folder)
      throws Exception {
    List<Process> ranks = new ArrayList<>();
    try {
      for (int rank = 0; rank < 2; rank++) {
        ProcessBuilder jvm = StandIn.jvm(GpuProcessesTest.class, folder.toString(), "" + rank);
        jvm.environment().put("CUDA_VISIBLE_DEVICES", VISIBLE.get(rank));
        jvm.redirectErrorStream(true).redirectOutput(folder.resolve("rank" + rank).toFile());
        ranks.add(jvm.start());
      }
      long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(LIMIT_MINUTES);
      while (!Files.exists(folder.resolve(SPINNING))) {
        boolean ended = ranks.get(0).waitFor(20, TimeUnit.MILLISECONDS);
        assertThat(ended || System.nanoTime() - deadline > 0).as(output(folder)).isFalse();
      }
      ranks.get(1).destroyForcibly();
      assertThat(ranks.get(0).waitFor(LIMIT_MINUTES, TimeUnit.MINUTES)).isTrue();
      assertThat(ranks.get(0).exitValue()).as(output(folder)).isZero();
    } finally {
      ranks.forEach(Process::destroyForcibly);
    }
  }

  private static String output(Path folder) throws Exception {
    return Files.readString(folder.resolve("rank0")) + Files.readString(folder.resolve("rank1"));
  }

  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[0]);
    int rank = Integer.parseInt(arguments[1]);
    String overIpc = rank == 0 ? "2>5" : "5>2";
    for (String protocol : List.of("Simple", "LL")) {
      check(settings(folder, rank, "ipc" + protocol).set("NCCL_PROTO", protocol));
      assertThat(StandIn.takeAccessedPairs()).containsExactly(overIpc);
    }
    StandIn.linkPeers(false);
    check(settings(folder, rank, "pinned"));
    StandIn.linkPeers(true);
    check(settings(folder, rank, "tcp").set("NCCL_P2P_DISABLE", 1).set("NCCL_SHM_DISABLE", 1));
    assertThat(StandIn.takeAccessedPairs()).isEmpty();
    try (Communicator world = Backend.connect(settings(folder, rank, "kill").build())) {
      outliveRankOne(world, folder.resolve(SPINNING));
    }
    assertThat(StandIn.liveObjects()).isZero();
  }

  private static Settings.Builder settings(Path folder, int rank, String job) {
    return Settings.builder()
        .environment(Map.of("NCCL_NTHREADS", "64", "NCCL_BUFFSIZE", "16384"))
        .set("NCCL_SOCKET_IFNAME", "lo")
        .rank(rank)
        .size(2)
        .rendezvousFile(folder.resolve(job));
  }

  private static void check(Settings.Builder settings) {
    try (Communicator world = Backend.connect(settings.build())) {
      OnGpu.check(world, Cuda.forLocalRank(world.localRank()), Case.standard(10_007));
    }
  }

  private static void outliveRankOne(Communicator world, Path spinning) throws Exception {
    try (OnGpu on = new OnGpu(Cuda.forLocalRank(world.localRank()))) {
      Buffer data = on.ints(10_000, 0);
      Call call = Call.allReduce(data, data, ReduceOp.SUM);
      world.run(call);
      if (world.rank() == 1) {
        TimeUnit.MINUTES.sleep(LIMIT_MINUTES);
        return;
      }
      Work work = world.submit(call);
      work.awaitOn(on.stream.handle());
      Files.createFile(spinning);
      on.stream.synchronize();
      assertThatThrownBy(work::await)
          .isInstanceOfSatisfying(RankFailedException.class, e -> assertThat(e.rank()).isOne());
    }
  }
}
