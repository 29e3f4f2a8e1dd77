package org.dl4jdist.collectives.transport.ib;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.engine.Ranks.ints;
import static org.dl4jdist.collectives.engine.Ranks.read;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.conformance.Arena;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.dl4jdist.collectives.engine.ChildRank;
import org.dl4jdist.collectives.engine.Ranks;
import org.dl4jdist.collectives.settings.NameFilter;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs under {@code .ci/in-soft-roce}, without the capability to lock memory past the limit. */
@Tag("soft-roce")
class IbEngineTest {
  @TempDir Path directory;

  @BeforeAll
  static void isInTheTestMachine() {
    // These tests take a link down, so they must never run on a machine that matters.
    assertThat(Path.of("/sys/class/net/roce1")).exists();
  }

  private static Ranks overRdma(int size) {
    return Ranks.of(size).with("NCCL_NET", "IB").with("NCCL_SHM_DISABLE", 1);
  }

  @Test
  void everyCollectiveEqualsTheNaiveLoopAndBothDevicesCarryIt() throws IOException {
    List<Long> before = packetsSent();
    List<Case> cases = Case.standard(5003);
    overRdma(3)
        .with("NCCL_BUFFSIZE", 32 << 10)
        .run(world -> Conformance.check(world, Arena.host(), cases));
    assertThat(packetsSent().get(0)).isGreaterThan(before.get(0) + 100);
    assertThat(packetsSent().get(1)).isGreaterThan(before.get(1) + 100);
  }

  @Test
  void rdmaIsChosenByItselfAndRegisteredBuffersCrossSeveralQueuePairs() throws Exception {
    Path log = directory.resolve("log");
    String idle = resources();
    Ranks.of(2)
        .withEach("NCCL_HOSTID", rank -> "node" + rank)
        .withEach("NCCL_IB_HCA", rank -> "rxe" + rank)
        .with("NCCL_IB_QPS_PER_CONNECTION", 3)
        .with("NCCL_IB_TC", 32)
        .with("NCCL_BUFFSIZE", 128 << 10)
        .with("NCCL_DEBUG", "INFO")
        .with("NCCL_DEBUG_SUBSYS", "NET")
        .with("NCCL_DEBUG_FILE", log)
        .run(
            world -> {
              Buffer data = ints(100_000, world.rank());
              Communicator.Registration registration = world.register(data);
              world.run(Call.allReduce(data, data, ReduceOp.MIN));
              assertThat(read(data)).isEqualTo(read(ints(100_000, 0)));
              world.run(world.rank() == 0 ? Call.send(data, 1, 0) : Call.receive(data, 0, 0));
              assertThat(read(data)).isEqualTo(read(ints(100_000, 0)));
              registration.close();
            });
    assertThat(log).content().contains("0 -> 1 via IB/rxe0:1", "1 -> 0 via IB/rxe1:1");
    assertThat(resources()).isEqualTo(idle);
  }

  @Test
  void fiftyGroupsLeakNothing() throws Exception {
    String idle = resources();
    overRdma(2)
        .with("NCCL_BUFFSIZE", 4096)
        .run(
            world -> {
              useAndCloseAGroup(world);
              String afterOne = resourcesWhenAllAreHere(world);
              assertThat(afterOne).isNotEqualTo(idle);
              for (int group = 1; group < 50; group++) {
                useAndCloseAGroup(world);
              }
              assertThat(resourcesWhenAllAreHere(world)).isEqualTo(afterOne);
            });
    assertThat(resources()).isEqualTo(idle);
  }

  private static void useAndCloseAGroup(Communicator world) {
    try (Communicator group = world.split(0, 0)) {
      Buffer data = ints(1, group.rank() + 7);
      group.run(Call.broadcast(data, data, 0));
      assertThat(read(data)).containsExactly(7);
    }
  }

  private static String resourcesWhenAllAreHere(Communicator world) throws Exception {
    world.run(Call.barrier());
    String resources = resources();
    world.run(Call.barrier());
    return resources;
  }

  @Test
  void aLinkTakenDownFailsEveryRankWithTheDeviceThePeerAndTheStatus() throws Exception {
    try {
      List<Throwable> failures =
          overRdma(2)
              .withEach("NCCL_IB_HCA", rank -> "rxe" + rank)
              .with("NCCL_IB_TIMEOUT", 17)
              .with("NCCL_IB_RETRY_CNT", 2)
              .failures(
                  world -> {
                    world.run(Call.barrier());
                    if (world.rank() == 0) {
                      Programs.run("ip", "link", "set", "roce1", "down");
                    }
                    world.run(Call.barrier());
                    world.run(Call.barrier());
                  });
      assertThat(failures)
          .allSatisfy(
              failure ->
                  assertThat(failure)
                      .isInstanceOf(RankFailedException.class)
                      .hasMessageContainingAll("rank 0", "rank 1", "on rxe", "completed with '"));
    } finally {
      Programs.run("ip", "link", "set", "roce1", "up");
      awaitBothPorts();
    }
  }

  private static void awaitBothPorts() throws Exception {
    PortFinder ports = new PortFinder(Path.of("/sys"));
    for (int attempt = 0; attempt < 1200; attempt++) {
      if (ports.state("rxe0", 1).equals("ACTIVE")
          && ports.state("rxe1", 1).equals("ACTIVE")
          && hasIpv4Gid("rxe0")
          && hasIpv4Gid("rxe1")) {
        return;
      }
      Thread.sleep(100);
    }
    throw new AssertionError("The link did not come up again");
  }

  /** The kernel refills a port's GID table a little after its link has come up. */
  private static boolean hasIpv4Gid(String device) {
    try {
      return new PortFinder(Path.of("/sys"))
              .find(NameFilter.parse(device), -1)
              .get(0)
              .gid()
              .prefix()
          == 0;
    } catch (DeclinedException notYet) {
      return false;
    }
  }

  @Test
  void aKilledPeerIsNamed() throws Exception {
    Map<String, String> variables = Map.of("NCCL_NET", "IB", "NCCL_SHM_DISABLE", "1");
    Process child = ChildRank.start(directory, variables, 1000);
    try (Communicator world = Backend.connect(ChildRank.parent(directory, variables))) {
      ChildRank.allReduce(world, 1);
      child.destroyForcibly();
      assertThatThrownBy(() -> ChildRank.allReduce(world, 1000))
          .isInstanceOfSatisfying(
              RankFailedException.class, e -> assertThat(e.rank()).isEqualTo(1));
    } finally {
      ChildRank.stop(child);
    }
  }

  @Test
  void aLowLockedMemoryLimitIsNamedWithItsValueAndItsCure() throws Exception {
    String self = "--pid=" + ProcessHandle.current().pid();
    Programs.run("prlimit", self, "--memlock=65536:");
    try {
      assertThatThrownBy(() -> overRdma(2).run(world -> world.run(Call.barrier())))
          .isInstanceOf(DistributedException.class)
          .hasMessageContainingAll("locked-memory limit is 64 KiB", "ulimit -l unlimited");
    } finally {
      Programs.run("prlimit", self, "--memlock=unlimited:");
    }
  }

  @Test
  void aNameThatMatchesNothingListsTheDevices() {
    assertThatThrownBy(() -> overRdma(1).with("NCCL_IB_HCA", "mlx5").run(world -> {}))
        .hasMessageContaining("NCCL_IB_HCA=mlx5 matches none of rxe0:1, rxe1:1");
  }

  /** Returns the kernel's counts of domains, queues, queue pairs and registrations. */
  private static String resources() throws Exception {
    return Programs.run("rdma", "resource");
  }

  private static List<Long> packetsSent() throws IOException {
    return List.of(packetsSent("rxe0"), packetsSent("rxe1"));
  }

  private static long packetsSent(String device) throws IOException {
    Path counter = Path.of("/sys/class/infiniband", device, "ports/1/hw_counters/sent_pkts");
    return Long.parseLong(Files.readString(counter).strip());
  }
}
