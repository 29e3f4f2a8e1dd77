package org.dl4jdist.collectives.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.control.Job.PATIENCE;
import static org.dl4jdist.collectives.control.Job.assertTalks;
import static org.dl4jdist.collectives.control.Job.await;
import static org.dl4jdist.collectives.control.Job.freePort;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Future;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.control.Interfaces.Nic;
import org.dl4jdist.collectives.rendezvous.Polling;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StartUpTest {
  @Test
  void ranksMayStartBeforeRankZero() throws Exception {
    Settings.Builder settings = Job.at(freePort(), 3);
    try (Job job = Job.of(List.of(settings.rank(2).build(), settings.rank(1).build()))) {
      Thread.sleep(100);
      job.start(settings.rank(0).build());
      assertTalks(job.get(0), job.get(1));
    }
  }

  @Test
  void ranksMeetThroughAFileWhateverAnEarlierRunLeftThere(@TempDir Path shared) throws Exception {
    Files.writeString(shared.resolve("meet.address"), "stale");
    var settings = Job.at(1, 2).set("LOCAL_WORLD_SIZE", 2).rendezvousFile(shared.resolve("meet"));
    try (Job job = Job.of(List.of(settings.rank(1).build(), settings.rank(0).build()))) {
      assertTalks(job.get(0), job.get(1));
      assertThat(shared).isEmptyDirectory();
    }
  }

  @Test
  void ranksOfMpirunMeetWithNoMasterAddress() throws Exception {
    var settings =
        Settings.builder()
            .set("OMPI_COMM_WORLD_SIZE", 2)
            .set("OMPI_COMM_WORLD_LOCAL_SIZE", 2)
            .set("PMIX_NAMESPACE", UUID.randomUUID());
    try (var job = new Job()) {
      job.start(settings.set("OMPI_COMM_WORLD_RANK", 0).build());
      job.start(settings.set("OMPI_COMM_WORLD_RANK", 1).build());
      assertTalks(job.get(1), job.get(0));
    }
  }

  @Test
  void aJobThatMaySpanMachinesWarnsOfAMissingSecret(@TempDir Path shared) throws Exception {
    var settings =
        Settings.builder()
            .size(2)
            .rendezvousFile(shared.resolve("meet"))
            .set(Variable.SOCKET_IFNAME, "lo")
            .set(Variable.SOCKET_FAMILY, "AF_INET")
            .set(Variable.DEBUG_FILE, shared.resolve("log"));
    try (Job job = Job.of(List.of(settings.rank(0).build(), settings.rank(1).build()))) {
      assertTalks(job.get(0), job.get(1));
    }
    assertThat(shared.resolve("log")).content().containsOnlyOnce("Set DL4J_DIST_TOKEN");
  }

  @Test
  void oneProgramMayOpenGroupAfterGroupOnOnePort() throws Exception {
    Settings.Builder builder = Job.at(freePort(), 3);
    List<Future<Integer>> ranks = new ArrayList<>();
    for (int rank = 0; rank < 3; rank++) {
      Settings settings = builder.rank(rank).build();
      ranks.add(
          Job.inBackground(
              () -> {
                int groups = 0;
                for (; groups < 10; groups++) {
                  Control.join(settings, Map.of()).close();
                }
                return groups;
              }));
    }
    for (Future<Integer> rank : ranks) {
      assertThat(await(rank)).isEqualTo(10);
    }
  }

  @Test
  void aTimeoutListsTheMissingRanksOnEveryRank(@TempDir Path folder) throws Exception {
    List<Settings> ranks = Settings.defaults().forThreads(8);
    Path log = Files.createFile(folder.resolve("log"));
    var first = ranks.get(0).toBuilder().set("NCCL_DEBUG", "INFO").set(Variable.DEBUG_FILE, log);
    try (Job job = Job.of(List.of(first.build()))) {
      // Rank 0 is known to be there, so the short timeout below cannot be blamed on it.
      Polling.until(
              PATIENCE,
              () -> Optional.of(Files.readString(log)).filter(it -> it.contains("has arrived")))
          .orElseThrow();
      job.start(ranks.get(2).toBuilder().set(Variable.JOIN_TIMEOUT, 0.5).build());
      for (int i = 0; i < 2; i++) {
        assertThat(job.refusal(i))
            .isInstanceOf(CollectiveTimeoutException.class)
            .hasMessageContaining("Missing: ranks 1, 3-7");
      }
    }
  }

  @Test
  void aMissingRankZeroIsNamedWithTheAddressThatWasTried() throws Exception {
    int port = freePort();
    Settings alone = Job.at(port, 2).rank(1).timeout(Duration.ofMillis(100)).build();
    assertThatThrownBy(() -> Control.join(alone, Map.of()))
        .isInstanceOf(CollectiveTimeoutException.class)
        .hasMessageContainingAll("Missing: rank 0", "127.0.0.1:" + port);
  }

  @Test
  void aTakenPortIsNamed() throws Exception {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Settings first = Job.at(taken.getLocalPort(), 2).rank(0).build();
      assertThatThrownBy(() -> Control.join(first, Map.of()))
          .hasMessageContainingAll("port " + taken.getLocalPort(), "is taken", "MASTER_PORT");
    }
  }

  @Test
  void aJobWithNoMeetingPlaceSaysWhatToSet() {
    assertThatThrownBy(() -> Control.join(Settings.builder().rank(1).size(2).build(), Map.of()))
        .hasMessageContainingAll("MASTER_ADDR", "DL4J_DIST_RENDEZVOUS_FILE");
  }

  @Test
  void aDuplicateRankIsNamed() {
    List<Settings> ranks = Settings.defaults().forThreads(3);
    assertAllRefused(
        Job.of(List.of(ranks.get(0), ranks.get(1), ranks.get(1))), 3, "both claim to be rank 1");
  }

  @Test
  void differingWorldSizesAreNamed() {
    List<Settings> ranks = Settings.defaults().forThreads(2);
    Settings odd = ranks.get(1).toBuilder().size(4).set("LOCAL_WORLD_SIZE", 4).build();
    assertAllRefused(Job.of(List.of(ranks.get(0), odd)), 2, "world size: rank 0 has 2", "has 4");
  }

  @Test
  void differingVersionsAreNamed() {
    List<Settings> ranks = Settings.defaults().forThreads(2);
    Job job = Job.of(List.of(ranks.get(0)));
    job.add(() -> Joining.join(ranks.get(1), Map.of(), "9.9"));
    assertAllRefused(job, 2, "different versions", Application.RELEASE, "rank 1", "9.9");
  }

  @Test
  void differingSettingsAreNamed() {
    List<Settings> ranks = Settings.defaults().forThreads(2);
    Settings odd = ranks.get(1).toBuilder().set(Variable.BUFFSIZE, "1M").build();
    assertAllRefused(
        Job.of(List.of(ranks.get(0), odd)),
        2,
        "NCCL_BUFFSIZE is unset on rank 0, but 1048576 on rank 1");
  }

  private static void assertAllRefused(Job job, int started, String... words) {
    try (job) {
      for (int i = 0; i < started; i++) {
        assertThat(job.refusal(i)).hasMessageContainingAll(words);
      }
    }
  }

  @Test
  void theReleaseIsThePomsVersion() throws Exception {
    assertThat(Path.of(System.getProperty("project.root"), "pom.xml"))
        .content()
        .contains("<version>" + Application.RELEASE + "</version>");
  }

  @Test
  void ranksKeepToThePortRangeAndToLoopback() throws Exception {
    int first = freePort();
    var settings = Settings.builder().set(Variable.PORT_RANGE, first + "-" + (first + 50));
    try (Job job = Job.of(settings.build().forThreads(2));
        SocketChannel socket = await(job.get(0).dial(1, "probe"))) {
      assertThat(socket.socket().getPort()).isBetween(first, first + 50);
      assertThat(socket.socket().getInetAddress().isLoopbackAddress()).isTrue();
    }
  }

  @Test
  void aFullPortRangeIsNamed() throws Exception {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String range = taken.getLocalPort() + "-" + taken.getLocalPort();
      Settings first = Settings.from(Map.of("DL4J_DIST_PORT_RANGE", range)).forThreads(2).get(0);
      assertThatThrownBy(() -> Control.join(first, Map.of()))
          .hasMessageContaining("no free port in DL4J_DIST_PORT_RANGE=" + range);
    }
  }

  @Test
  void realInterfacesComeBeforeBridgesAndLoopback() throws Exception {
    List<Nic> present =
        List.of(
            new Nic("lo", InetAddress.getByName("127.0.0.1")),
            new Nic("docker0", InetAddress.getByName("192.0.2.1")),
            new Nic("eth0", InetAddress.getByName("2001:db8::1")),
            new Nic("ib0", InetAddress.getByName("198.51.100.1")));
    assertThat(names(present, Map.of())).containsExactly("ib0", "eth0", "docker0", "lo");
    assertThat(names(present, Map.of("NCCL_SOCKET_IFNAME", "^ib,lo")))
        .containsExactly("eth0", "docker0");
    assertThat(names(present, Map.of("NCCL_SOCKET_FAMILY", "AF_INET6"))).containsExactly("eth0");
    assertThatThrownBy(() -> names(present, Map.of("NCCL_SOCKET_IFNAME", "=eth")))
        .hasMessageContainingAll("NCCL_SOCKET_IFNAME==eth", "docker0", "ib0 (198.51.100.1)");
  }

  private static List<String> names(List<Nic> present, Map<String, String> environment) {
    return Interfaces.choose(present, Settings.from(environment)).stream().map(Nic::name).toList();
  }
}
