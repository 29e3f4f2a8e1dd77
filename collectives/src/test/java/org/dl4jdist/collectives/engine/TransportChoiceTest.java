package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.conformance.Arena;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Each pair of ranks gets the best transport that works, as the log shows. */
@EnabledOnOs(value = OS.LINUX, architectures = "amd64")
class TransportChoiceTest {
  @TempDir Path directory;

  @Test
  void ranksOfOneNodeShareMemoryAndOthersUseTheNetwork() throws IOException {
    assertThat(logOf(Ranks.of(3).withEach("NCCL_HOSTID", rank -> "node" + rank / 2)))
        .contains("0 -> 1 via SHM", "1 -> 0 via SHM", "1 -> 2 via Socket", "2 -> 0 via Socket")
        .doesNotContain("0 -> 1 via Socket", "2 via SHM", "WARN");
  }

  @Test
  void oneRankOnThePortablePathTakesItsPeersOntoTcp() throws IOException {
    assertThat(logOf(Ranks.of(2).withEach("DL4J_DIST_PORTABLE", rank -> rank)))
        .contains("0 -> 1 via Socket", "1 -> 0 via Socket")
        .doesNotContain("via SHM");
  }

  @Test
  void aRankThatCannotCreateSharedMemoryWarnsOnceAndSendsOverTcp() throws IOException {
    Path missing = directory.resolve("missing");
    String log =
        logOf(Ranks.of(2).withEach("DL4J_DIST_SHM_DIR", rank -> rank == 0 ? missing : "/dev/shm"));
    assertThat(log).contains("0 -> 1 via Socket", "1 -> 0 via SHM");
    assertThat(log.lines().filter(line -> line.contains("WARN") && line.contains("[rank 0]")))
        .singleElement()
        .asString()
        .contains("SHM cannot be used", missing.toString());
  }

  @Test
  void insistingOnInfiniBandWhereThereIsNoneSaysWhy() {
    Ranks ranks = Ranks.of(2).with("NCCL_NET", "IB").with("NCCL_IB_HCA", "=absent");
    assertThatThrownBy(() -> ranks.run(world -> world.run(Call.barrier())))
        .isInstanceOf(DistributedException.class)
        .hasMessageContainingAll(
            "NCCL_NET=IB, but rank", "cannot use InfiniBand", "Unset NCCL_NET");
  }

  /** {@code .ci/parts/memory-limits} mounts a tmpfs with room for one connection and a half. */
  @Test
  @Tag("memory-limits")
  void sharedMemoryThatFillsUpFallsBackToTcp() throws IOException {
    Path small = Path.of(System.getProperty("small.shm"));
    assertThat(logOf(Ranks.of(3).with("DL4J_DIST_SHM_DIR", small)))
        .contains("via SHM", "via Socket", "WARN", "reserve", "--shm-size");
    try (Stream<Path> files = Files.list(small)) {
      assertThat(files).isEmpty();
    }
    assertThat(Files.getFileStore(small).getUsableSpace())
        .isEqualTo(Files.getFileStore(small).getTotalSpace());
  }

  private String logOf(Ranks ranks) throws IOException {
    Path log = directory.resolve("log");
    List<Case> cases = Case.standard(3000);
    ranks
        .with("NCCL_NET", "Socket")
        .with("NCCL_DEBUG", "INFO")
        .with("NCCL_DEBUG_SUBSYS", "NET")
        .with("NCCL_DEBUG_FILE", log)
        .run(world -> Conformance.check(world, Arena.host(), cases));
    return Files.readString(log);
  }
}
