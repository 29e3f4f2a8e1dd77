package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.backend.Backend;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Faults of a rank that is a real process. */
class ProcessFaultsTest {
  private static final int MORE_THAN_ENOUGH = 100_000;

  @TempDir Path directory;

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void aKilledRankIsNamedAndItsSharedMemoryNeverHadAName() throws Exception {
    Path shm = Files.createTempDirectory(Path.of("/dev/shm"), "dl4j-dist-test");
    Map<String, String> variables = Map.of("DL4J_DIST_SHM_DIR", shm.toString());
    Process child = ChildRank.start(directory, variables, MORE_THAN_ENOUGH);
    try (Communicator world = Backend.connect(ChildRank.parent(directory, variables))) {
      ChildRank.allReduce(world, 3);
      assertThat(mappingsIn(shm)).isNotEmpty().allMatch(line -> line.endsWith("(deleted)"));
      try (Stream<Path> files = Files.list(shm)) {
        assertThat(files).isEmpty();
      }
      child.destroyForcibly();
      assertRankOneIsBlamed(world);
    } finally {
      ChildRank.stop(child);
      Files.delete(shm);
    }
    assertThat(mappingsIn(shm)).isEmpty();
  }

  @Test
  void aRankThatExitsEarlyWithoutClosingIsNamed() throws Exception {
    Map<String, String> variables = Map.of("NCCL_SHM_DISABLE", "1");
    Process child = ChildRank.start(directory, variables, 3);
    try (Communicator world = Backend.connect(ChildRank.parent(directory, variables))) {
      assertRankOneIsBlamed(world);
    } finally {
      ChildRank.stop(child);
    }
  }

  private static void assertRankOneIsBlamed(Communicator world) {
    assertThatThrownBy(() -> ChildRank.allReduce(world, MORE_THAN_ENOUGH))
        .hasMessageContaining("rank 1")
        .isInstanceOfSatisfying(RankFailedException.class, e -> assertThat(e.rank()).isEqualTo(1));
  }

  private static List<String> mappingsIn(Path shm) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains(shm.toString()))
        .toList();
  }
}
