package org.dl4jdist.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.dl4jdist.launch.CommandRun;
import org.dl4jdist.launch.CommandRun.Result;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShortExamplesTest {
  @ParameterizedTest
  @ValueSource(classes = {FullySharded.class, TensorParallel.class, PipelineParallel.class})
  void twoRanksLearnTheSample(Class<?> example, @TempDir Path folder) throws Exception {
    Result result = CommandRun.run(folder, "run", "-n", "2", example.getName());

    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out()).containsOnlyOnce("epoch 2  accuracy ");
    String accuracy = result.out().split("epoch 2  accuracy ")[1].strip();
    assertThat(Double.parseDouble(accuracy)).isGreaterThan(0.7);
  }
}
