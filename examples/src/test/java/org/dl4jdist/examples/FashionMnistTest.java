package org.dl4jdist.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.launch.CommandRun;
import org.dl4jdist.launch.CommandRun.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.evaluation.classification.Evaluation;

class FashionMnistTest {
  private static final String IMAGES = "t10k-images-idx3-ubyte";
  private static final String LABELS = "t10k-labels-idx1-ubyte";

  @TempDir private Path folder;

  @Test
  void twoRanksLearnTheSampleAndSaveAStockModel() throws Exception {
    Result result = CommandRun.run(folder, "run", "-n", "2", FashionMnist.class.getName());

    assertThat(result.status()).as(result.err()).isZero();
    assertThat(result.out()).containsPattern("step 376/376: loss 0\\.\\d+, \\d+ samples/s");
    double accuracy = Double.parseDouble(result.out().split("accuracy ")[1].strip());
    assertThat(accuracy).isGreaterThan(0.83);
    var saved = MultiLayerNetwork.load(folder.resolve("fashion-mnist.zip").toFile(), true);
    Evaluation again =
        saved.evaluate(new ExistingDataSetIterator(FashionMnistData.test(null, 500)));
    assertThat(again.accuracy()).isCloseTo(accuracy, within(0.0025));
  }

  @Test
  void unzippedFilesGiveTheSameBatches() throws IOException {
    Files.write(folder.resolve(IMAGES), sample(IMAGES, true));
    Files.write(folder.resolve(LABELS + ".gz"), sample(LABELS, false));

    assertThat(FashionMnistData.test(folder, 300))
        .hasSize(4)
        .isEqualTo(FashionMnistData.test(null, 300));
  }

  @Test
  void aMissingTruncatedOrForeignFileIsNamed() throws IOException {
    assertRefused(IMAGES + ".gz is missing");

    Files.write(folder.resolve(IMAGES + ".gz"), Arrays.copyOf(sample(IMAGES, false), 5000));
    assertRefused(IMAGES + ".gz is truncated");

    Files.write(folder.resolve(IMAGES), Arrays.copyOf(sample(IMAGES, true), 5000));
    assertRefused(IMAGES + " is truncated");

    Files.write(folder.resolve(IMAGES), sample(LABELS, true));
    assertRefused(IMAGES + " is not in Fashion-MNIST's format");

    Files.write(folder.resolve(IMAGES), sample(IMAGES, true));
    Files.write(folder.resolve(LABELS), sample("train-labels-idx1-ubyte", true));
    assertRefused("1000 images but 6000 labels");
  }

  private void assertRefused(String message) {
    assertThatIOException()
        .isThrownBy(() -> FashionMnistData.test(folder, 100))
        .withMessageContaining(message);
  }

  private static byte[] sample(String name, boolean unzipped) throws IOException {
    try (InputStream in = FashionMnist.class.getResourceAsStream("fashion-mnist/" + name + ".gz")) {
      return (unzipped ? new GZIPInputStream(in) : in).readAllBytes();
    }
  }
}
