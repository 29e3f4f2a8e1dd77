package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.launch.CommandRun;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Training through a real sshd, which .ci/parts/ssh starts on 127.0.0.1 and 127.0.0.2. */
@Tag("ssh")
class SshTrainingTest {
  private static final int EPOCHS = 3;

  public static final class Training {
    public static void main(String[] args) throws IOException {
      try (ProcessGroup world = ProcessGroup.init();
          var model = DistributedModel.wrap(SmallRun.network(1, 1), world)) {
        model.fit(SmallRun.batches(), EPOCHS);
        model.save(Path.of("model-of-" + world.size() + ".zip"));
      }
    }
  }

  @Test
  void twoHostsSaveTheModelThatOneProcessTrains(@TempDir Path folder) throws Exception {
    Files.writeString(folder.resolve("hosts"), "127.0.0.1:1\n127.0.0.2:1\n");
    CommandRun.Result result =
        CommandRun.run(
            folder,
            "run",
            "--hostfile=hosts",
            "--ssh=ssh -F " + System.getProperty("ssh.config"),
            "-J-XX:TieredStopAtLevel=1",
            Training.class.getName());
    assertThat(result.status()).as(result.err()).isZero();
    SmallRun.assertSame(
        ModelSerializer.restoreMultiLayerNetwork(folder.resolve("model-of-2.zip").toFile()),
        SmallRun.unbroken(EPOCHS),
        SameResult.TOLERANCE);
  }
}
