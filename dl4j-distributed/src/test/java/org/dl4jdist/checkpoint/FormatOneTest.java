package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/**
 * Every later release must open the checkpoint in {@code format-1}: never write it again. Three
 * ranks saved it under {@code zero=3}. Its flat parameters count up from 0, and its updater state
 * from 100.
 */
class FormatOneTest {
  private static final Path RESOURCES =
      Path.of(System.getProperty("project.root"), "dl4j-distributed/src/test/resources/checkpoint");
  private static final Path FIXTURE = RESOURCES.resolve("format-1");
  private static final int PARAMETERS = 26;

  @TempDir Path folder;

  private static MultiLayerNetwork network() {
    return TestModels.sequence(
        TestModels.base(FLOAT, new Adam(0.01)),
        InputType.feedForward(3),
        TestModels.dense(4),
        TestModels.softmax(2));
  }

  private static double[] counting(int from, int count) {
    return IntStream.range(from, from + count).asDoubleStream().toArray();
  }

  private static NormalizerStandardize normalizer() {
    return new NormalizerStandardize(
        Nd4j.create(new float[][] {{1, 2, 3}}), Nd4j.create(new float[][] {{4, 5, 6}}));
  }

  private static void assertIsTheFixture(MultiLayerNetwork network) {
    assertThat(Outcome.values(network.params())).isEqualTo(counting(0, PARAMETERS));
    assertThat(Outcome.values(Outcome.updaterState(network)))
        .isEqualTo(counting(100, 2 * PARAMETERS));
    assertThat(network.getIterationCount()).isEqualTo(12);
    assertThat(network.getEpochCount()).isEqualTo(3);
  }

  private void saveAgain(Path root) {
    SameResult.ranks(3)
        .run(
            world -> {
              MultiLayerNetwork network = network();
              network.init();
              network.setParams(Nd4j.createFromArray(counting(0, PARAMETERS)).castTo(FLOAT));
              Outcome.updaterState(network)
                  .assign(Nd4j.createFromArray(counting(100, 2 * PARAMETERS)).castTo(FLOAT));
              network.setIterationCount(12);
              network.setEpochCount(3);
              try (var model = DistributedModel.wrap(network, world, Strategy.parse("zero=3"))) {
                model.setNormalizer(normalizer());
                model.checkpointValues().put("best", "0.25");
                model.saveCheckpoint(root);
              }
            });
  }

  @Test
  void itLoadsOnTwoRanks() {
    SameResult.ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(network(), world, Strategy.parse("zero=1"))) {
                assertThat(model.loadCheckpoint(FIXTURE).values())
                    .isEqualTo(Map.of("best", "0.25"));
                assertThat(model.normalizer()).contains(normalizer());
                assertIsTheFixture(model.gather());
              }
            });
  }

  @Test
  void itExportsToAStockFile() throws IOException {
    Path file = folder.resolve("new/model.zip");
    Export.toModelFile(FIXTURE, file);
    assertIsTheFixture(ModelSerializer.restoreMultiLayerNetwork(file.toFile()));
    assertThat(ModelSerializer.<NormalizerStandardize>restoreNormalizerFromFile(file.toFile()))
        .isEqualTo(normalizer());
  }

  @Test
  void aFailedExportLeavesTheEarlierFile() throws IOException {
    Path broken = Folders.copy(FIXTURE, folder.resolve("broken"));
    Files.delete(broken.resolve("rank-00002.safetensors"));
    Path file = Files.writeString(folder.resolve("weights"), "earlier");
    assertThatIOException()
        .isThrownBy(() -> Export.toSafetensors(broken, file))
        .withMessageContaining("rank-00002");
    assertThatIOException()
        .isThrownBy(() -> Export.toModelFile(broken, file))
        .withMessageContaining("rank-00002");
    assertThat(file).hasContent("earlier");
    assertThat(Folders.names(folder)).containsExactly("broken", "weights");
  }

  @Test
  @Tag("checkpoints")
  void pythonsSafetensorsLibraryReadsTheRanksFilesAndTheExport() throws Exception {
    saveAgain(folder);
    Path weights = folder.resolve("weights.safetensors");
    Path saved = Export.toSafetensors(folder, weights).folder();
    Path output = folder.resolve("output");
    Process python =
        new ProcessBuilder(
                System.getProperty("python"),
                RESOURCES.resolve("assemble.py").toString(),
                saved.toString(),
                weights.toString())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(python.waitFor(120, TimeUnit.SECONDS)).isTrue();
    } finally {
      python.destroyForcibly();
    }
    assertThat(Files.readAllLines(output))
        .containsExactly(
            "0_W [[0, 3, 6, 9], [1, 4, 7, 10], [2, 5, 8, 11]] 100 126",
            "0_b [12, 13, 14, 15] 112 138",
            "1_W [[16, 20], [17, 21], [18, 22], [19, 23]] 116 142",
            "1_b [24, 25] 124 150");
  }
}
