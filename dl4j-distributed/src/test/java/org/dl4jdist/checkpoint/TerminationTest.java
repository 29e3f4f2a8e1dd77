package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class TerminationTest {
  @TempDir Path folder;

  @Test
  @DisabledOnOs(value = OS.WINDOWS, disabledReason = "Windows has no SIGTERM")
  void sigtermToOneRankMakesAllSaveTheSameStepAndStop() throws Exception {
    try (var first = new RankProcess(folder, 0, 1_000_000_000);
        var second = new RankProcess(folder, 1, 1_000_000_000)) {
      second.awaitTraining();
      second.terminate();
      assertThat(first.awaitFailure()).contains("TrainingStoppedException", "All ranks saved");
      second.awaitFailure();
    }
    assertResumesAsIfUnbroken();
  }

  /** Saving after every step, the ranks spend most of their time in saves. */
  @Test
  @Tag("checkpoints")
  void aRankThatIsKilledAmongSavesLeavesARunThatGoesOn() throws Exception {
    try (var first = new RankProcess(folder, 0, 1);
        var second = new RankProcess(folder, 1, 1)) {
      first.awaitTraining();
      first.kill();
      assertThat(second.awaitFailure()).containsIgnoringCase("rank 0");
    }
    assertResumesAsIfUnbroken();
  }

  private void assertResumesAsIfUnbroken() {
    SameResult.ranks(1)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(SmallRun.network(7, 1), world)) {
                int epochs = model.resumeOrStart(folder.resolve("run")).orElseThrow().epoch() + 2;
                model.fit(SmallRun.batches(), epochs);
                SmallRun.assertSame(
                    model.network(), SmallRun.unbroken(epochs), SameResult.TOLERANCE);
              }
            });
  }

  @Test
  @Timeout(120)
  void aShutdownWaitsNoLongerThanTheGraceNorForATrainerThatHasEnded() throws Exception {
    AtomicInteger requests = new AtomicInteger();
    new Termination(Duration.ofMillis(1), requests::incrementAndGet).holdShutdown();

    Termination patient = new Termination(Duration.ofDays(1), requests::incrementAndGet);
    Thread ended = new Thread(() -> patient.trainingOn(Thread.currentThread()));
    ended.start();
    ended.join();
    patient.holdShutdown();
    assertThat(requests).hasValue(2);
  }
}
