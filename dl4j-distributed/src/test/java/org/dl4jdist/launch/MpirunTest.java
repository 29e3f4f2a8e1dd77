package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.dl4jdist.launch.CommandRun.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code run --backend mpi}, with the mpirun that .ci/parts/run-mpi puts on the PATH. */
@Tag("run-mpi")
class MpirunTest {
  private static final String PROBE = Probe.class.getName();

  @TempDir private Path folder;

  @Test
  void ranksSumThroughMpi() throws Exception {
    Result result = CommandRun.run(folder, "run", "-n3", "--backend=mpi", PROBE, "sum");

    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out().split("sum 6 in attempt 0", -1)).hasSize(4);
  }

  @Test
  void aMissingClassIsSaidOnce() throws Exception {
    Result result = CommandRun.run(folder, "run", "-n2", "--backend=mpi", "Missing");

    assertThat(result.status()).isEqualTo(2);
    assertThat(result.err()).containsOnlyOnce("There is no class Missing");
  }

  @Test
  void ranksDieWithAKilledLauncher() throws Exception {
    try (var run = new CommandRun(folder, "run", "-n2", "--backend=mpi", PROBE, "linger", ".")) {
      List<Long> ranks = CommandRun.awaitProbes(folder, 2);

      run.handle().destroyForcibly();

      CommandRun.awaitGone(ranks);
    }
  }
}
