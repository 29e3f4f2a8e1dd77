package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.launch.CommandRun;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("faults")
class RestartTest {
  private static final int EPOCHS = 3;

  /** On the first attempt rank 1 dies without a word, between two saves and within an epoch. */
  public static final class Training {
    public static void main(String[] args) throws IOException {
      boolean firstAttempt = "0".equals(System.getenv("TORCHELASTIC_RESTART_COUNT"));
      try (ProcessGroup world = ProcessGroup.init();
          var model = DistributedModel.wrap(SmallRun.network(1, 1), world)) {
        model.resumeOrStart(CheckpointPolicy.in(Path.of("run")).everySteps(5));
        System.out.println("starting at step " + model.iteration());
        model.addListenersOnAllRanks(
            new BaseTrainingListener() {
              @Override
              public void iterationDone(Model network, int iteration, int epoch) {
                if (firstAttempt && world.rank() == 1 && iteration == 7) {
                  Runtime.getRuntime().halt(9);
                }
              }
            });
        model.fit(SmallRun.batches(), EPOCHS);
        model.save(Path.of("model.zip"));
      }
    }
  }

  @Test
  void aJobThatTheLauncherRestartsEndsWhereAnUnbrokenOneDoes(@TempDir Path folder)
      throws Exception {
    CommandRun.Result result =
        CommandRun.run(
            folder,
            "run",
            "-n2",
            "--max-restarts=1",
            "-J-XX:TieredStopAtLevel=1",
            Training.class.getName());
    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out()).contains("starting at step 0", "starting at step 5");
    SmallRun.assertSame(
        ModelSerializer.restoreMultiLayerNetwork(folder.resolve("model.zip").toFile()),
        SmallRun.unbroken(EPOCHS),
        SameResult.TOLERANCE);
  }
}
