package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.dl4jdist.launch.CommandRun.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens to ranks when a signal reaches their launcher. */
class SignalTest {
  private static final String PROBE = Probe.class.getName();

  @TempDir private Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"DL4J_DIST_PORTABLE=0", "DL4J_DIST_PORTABLE=1"})
  void ranksDieWithAKilledLauncher(String variable) throws Exception {
    try (var run = new CommandRun(folder, "run", "-n", "2", "-x", variable, PROBE, "linger", ".")) {
      List<Long> ranks = CommandRun.awaitProbes(folder, 2);

      run.handle().destroyForcibly();

      CommandRun.awaitGone(ranks);
    }
  }

  @Test
  void sigtermReachesEveryRankAndIsNoReasonToRestart() throws Exception {
    try (var run =
        new CommandRun(
            folder, "run", "-n2", "--grace=200", "--max-restarts=3", PROBE, "linger", ".")) {
      CommandRun.awaitProbes(folder, 2);

      run.handle().destroy();

      Result result = run.await();
      assertThat(result.status()).isEqualTo(143);
      assertThat(result.err()).doesNotContain("dl4j-dist:");
      assertThat(folder.resolve("saved-0")).exists();
      assertThat(folder.resolve("saved-1")).exists();
      assertThat(folder).isDirectoryNotContaining("glob:**/dl4j-dist-*");
    }
  }

  @Test
  void aRankThatOutlastsItsGraceIsKilled() throws Exception {
    try (var run = new CommandRun(folder, "run", "--grace=0.1", PROBE, "linger", ".", "stubborn")) {
      List<Long> ranks = CommandRun.awaitProbes(folder, 1);

      run.handle().destroy();

      assertThat(run.await().err()).contains("Rank 0 outlasted its time after SIGTERM");
      CommandRun.awaitGone(ranks);
    }
  }
}
