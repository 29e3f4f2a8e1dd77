package org.dl4jdist.layers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.layers.Transformers.defaults;
import static org.dl4jdist.layers.Transformers.network;
import static org.dl4jdist.layers.Transformers.text;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.deeplearning4j.util.ModelSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.NoOp;
import org.nd4j.linalg.learning.config.Sgd;

/** The layers in a plain DL4J network, in one process. */
class TransformerLayersTest {
  private static MultiLayerNetwork gpt() {
    return network(Transformers.gpt(defaults(new Adam(0.02)), 1));
  }

  private static MultiLayerNetwork alone(Layer layer) {
    return network(defaults(new NoOp()).list().layer(layer).build());
  }

  private static double distance(INDArray a, INDArray b) {
    return a.sub(b).amaxNumber().doubleValue();
  }

  @Test
  void layerNormGivesEachRowMeanZeroAndVarianceOne() {
    INDArray output =
        alone(new LayerNorm.Builder().nIn(3).epsilon(1e-14).build())
            .output(Nd4j.createFromArray(new double[][] {{1, 2, 3}, {5, 5, -1}}));
    double a = Math.sqrt(1.5);
    double b = Math.sqrt(0.5);
    INDArray expected = Nd4j.createFromArray(new double[][] {{-a, 0, a}, {b, b, -2 * b}});
    assertThat(distance(output, expected)).isLessThan(1e-12);
  }

  @Test
  void geluIsTheTanhFormAndStaysFiniteFarFromZero() {
    MultiLayerNetwork block =
        alone(new GeluBlock.Builder().nIn(1).hiddenSize(1).residual(false).build());
    block.setParams(Nd4j.createFromArray(1.0, 0, 1, 0));
    for (double x : new double[] {-1000, -2, 0.5, 1000}) {
      double expected =
          0.5 * x * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (x + 0.044715 * x * x * x)));
      assertThat(block.output(Nd4j.createFromArray(new double[][] {{x}})).getDouble(0))
          .isCloseTo(expected, within(1e-12));
    }
  }

  @Test
  void attentionEqualsItsDefinition() {
    MultiLayerNetwork layer =
        alone(
            new CausalSelfAttention.Builder()
                .nIn(4)
                .nHeads(2)
                .residual(false)
                .dataFormat(RNNFormat.NWC)
                .build());
    INDArray x = Nd4j.randn(DataType.DOUBLE, 5, 4);
    double[][] qkv = x.mmul(layer.getParam("0_Wqkv")).toDoubleMatrix();
    double[][] heads = new double[5][4];
    for (int head = 0; head < 2; head++) {
      int at = 6 * head;
      for (int step = 0; step < 5; step++) {
        double[] query = qkv[step];
        double[] weights =
            Arrays.stream(qkv, 0, step + 1)
                .mapToDouble(key -> query[at] * key[at + 2] + query[at + 1] * key[at + 3])
                .map(score -> Math.exp(score / Math.sqrt(2)))
                .toArray();
        double sum = Arrays.stream(weights).sum();
        for (int seen = 0; seen <= step; seen++) {
          heads[step][2 * head] += weights[seen] / sum * qkv[seen][at + 4];
          heads[step][2 * head + 1] += weights[seen] / sum * qkv[seen][at + 5];
        }
      }
    }
    INDArray expected = Nd4j.createFromArray(heads).mmul(layer.getParam("0_Wout"));
    assertThat(distance(layer.output(x.reshape(1, 5, 4)).reshape('c', 5, 4), expected))
        .isLessThan(1e-12);
  }

  @Test
  void aPredictionDependsNeitherOnLaterStepsNorOnPadding() {
    MultiLayerNetwork gpt = gpt();
    INDArray mask = Nd4j.createFromArray(new double[][] {{0, 1, 1, 1}});
    INDArray one = gpt.output(Nd4j.createFromArray(new int[][] {{1, 2, 3, 4}}), false, mask, null);
    INDArray two = gpt.output(Nd4j.createFromArray(new int[][] {{-1, 2, 3, 9}}), false, mask, null);
    INDArray difference = one.sub(two);
    assertThat(difference.get(all(), all(), interval(1, 3)).amaxNumber().doubleValue()).isZero();
    assertThat(difference.get(all(), all(), interval(3, 4)).amaxNumber().doubleValue())
        .isPositive();
  }

  @Test
  void theScoreIsTheCrossEntropyOfThePredictions() {
    MultiLayerNetwork gpt = gpt();
    DataSet data = text(1, 3, 4, false);
    INDArray probabilities = gpt.output(data.getFeatures());
    double[] losses = new double[3];
    for (int i = 0; i < 12; i++) {
      int label = data.getLabels().getInt(i / 4, i % 4);
      losses[i / 4] -= Math.log(probabilities.getDouble(i / 4, label, i % 4));
    }
    assertThat(gpt.score(data)).isCloseTo(Arrays.stream(losses).sum() / 3, within(1e-12));
    assertThat(gpt.scoreExamples(data, false).toDoubleVector())
        .containsExactly(losses, within(1e-12));
  }

  @ParameterizedTest
  @EnumSource(
      value = DataType.class,
      names = {"FLOAT", "DOUBLE"})
  void aGptLearnsABatchByHeart(DataType type) {
    MultiLayerNetwork gpt = network(Transformers.gpt(defaults(new Adam(0.05)).dataType(type), 1));
    DataSet data = text(1, 2, 4, true);
    double before = gpt.score(data);
    for (int step = 0; step < 25; step++) {
      gpt.fit(data);
    }
    assertThat(gpt.score(data)).isLessThan(before / 4);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theLoopsOfFloatGiveTheGradientThatTheOperationsOfDoubleDo(boolean masked) {
    MultiLayerNetwork exact = network(Transformers.gpt(defaults(new Sgd(0.1)), 2));
    MultiLayerNetwork fast =
        network(Transformers.gpt(defaults(new Sgd(0.1)).dataType(DataType.FLOAT), 2));
    fast.setParams(exact.params().castTo(DataType.FLOAT));
    exact.fit(text(1, 40, 5, masked));
    fast.fit(text(1, 40, 5, masked));
    assertThat(fast.score()).isCloseTo(exact.score(), within(1e-5));
    assertThat(fast.params().toDoubleVector())
        .containsExactly(exact.params().toDoubleVector(), within(1e-6));
  }

  @Test
  void aSavedOrClonedGptGoesOnAsTheOriginalDoes(@TempDir Path folder) throws IOException {
    MultiLayerNetwork gpt = gpt();
    DataSet data = text(1, 3, 4, true);
    gpt.fit(data);
    File file = folder.resolve("gpt.zip").toFile();
    ModelSerializer.writeModel(gpt, file, true);
    MultiLayerNetwork restored = ModelSerializer.restoreMultiLayerNetwork(file);
    MultiLayerNetwork cloned = gpt.clone();
    for (MultiLayerNetwork network : List.of(gpt, restored, cloned)) {
      network.fit(data);
    }
    assertThat(distance(restored.params(), gpt.params())).isZero();
    assertThat(distance(cloned.params(), gpt.params())).isZero();
    assertThat(gpt.getLayer("next").paramTable()).containsOnlyKeys("b");
    assertThat(gpt.summary()).contains("Total Parameters:  396");
  }

  @Test
  void everySettingSurvivesJsonAndYaml() {
    MultiLayerConfiguration conf =
        defaults(new Sgd(0.1))
            .list()
            .layer(
                new VocabParallelEmbedding.Builder()
                    .nIn(9)
                    .nOut(4)
                    .dataFormat(RNNFormat.NWC)
                    .build())
            .layer(new PositionalEmbedding.Builder().maxLength(3).build())
            .layer(
                new CausalSelfAttention.Builder()
                    .nHeads(2)
                    .residual(false)
                    .attentionDropOut(0.5)
                    .build())
            .layer(new GeluBlock.Builder().hiddenSize(5).residual(false).build())
            .layer(new ColumnParallelDense.Builder().nOut(3).build())
            .layer(new RowParallelDense.Builder().nOut(4).build())
            .layer(new LayerNorm.Builder().epsilon(0.1).build())
            .layer(new VocabParallelOutput.Builder().nOut(9).tiedTo("layer0").build())
            .setInputType(InputType.feedForward(3))
            .build();
    assertThat(MultiLayerConfiguration.fromJson(conf.toJson())).isEqualTo(conf);
    assertThat(MultiLayerConfiguration.fromYaml(conf.toYaml())).isEqualTo(conf);
    assertThat(network(conf).output(Nd4j.zeros(2, 3)).shape()).containsExactly(2, 3, 9);
  }

  @Test
  void aFrozenEmbeddingStaysAsItIsUnderATiedOutput() {
    MultiLayerNetwork tuned = new TransferLearning.Builder(gpt()).setFeatureExtractor(0).build();
    INDArray before = tuned.params().dup();
    INDArray table = tuned.getParam("0_W").dup();
    tuned.fit(text(1, 3, 4, false));
    assertThat(distance(tuned.getParam("0_W"), table)).isZero();
    assertThat(distance(tuned.params(), before)).isPositive();
  }

  @Test
  void anOutputIsNeverTiedToAnotherNetworksEmbedding() {
    MultiLayerNetwork other = gpt();
    MultiLayerNetwork orphan =
        alone(new VocabParallelOutput.Builder().nIn(6).nOut(11).tiedTo("tokens").build());
    assertThatThrownBy(() -> orphan.output(Nd4j.zeros(1, 6)))
        .hasMessageContaining("tied to 'tokens', but the network has no VocabParallelEmbedding");
    assertThat(other.getLayer("tokens")).isNotNull();
  }

  @Test
  void badSettingsAndBadInputAreNamed() {
    assertThatThrownBy(() -> alone(new CausalSelfAttention.Builder().nIn(5).nHeads(2).build()))
        .hasMessageContaining("cannot divide its width of 5 among 2 heads");
    assertThatThrownBy(() -> alone(new GeluBlock.Builder().nIn(2).nOut(3).build()))
        .hasMessageContaining("residual(false)");
    assertThatThrownBy(() -> alone(new PositionalEmbedding.Builder().nIn(2).build()))
        .hasMessageContaining("maxLength");
    assertThatThrownBy(() -> gpt().output(Nd4j.zeros(1, 7)))
        .hasMessageContaining("sequence of 7 steps, but its maxLength is 6");
    assertThatThrownBy(() -> gpt().output(Nd4j.createFromArray(new int[][] {{0, 1}, {2, 11}})))
        .hasMessageContaining("'tokens' got the token 11 in example 1; it takes 0 to 10");
    assertThatThrownBy(() -> gpt().score(new DataSet(Nd4j.zeros(2, 3), Nd4j.zeros(2, 4))))
        .hasMessageContaining("'next' got labels of shape [2, 4]");
  }
}
