package org.dl4jdist.layers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.layers.Transformers.defaults;
import static org.dl4jdist.layers.Transformers.network;

import java.util.LinkedHashMap;
import java.util.Map;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.NoOp;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Every layer's hand-written backward pass against central differences of the score. */
class GradientCheckTest {
  private static final double STEP = 1e-5;

  /** Checks the slope along a random direction in each parameter, which involves every element. */
  private static void check(Model model, Runnable computeGradientAndScore) {
    Nd4j.getRandom().setSeed(3);
    model.params().addi(Nd4j.randn(DataType.DOUBLE, model.params().shape()).muli(0.2));
    Runnable withSameDropout =
        () -> {
          Nd4j.getRandom().setSeed(5);
          computeGradientAndScore.run();
        };
    withSameDropout.run();
    Map<String, INDArray> gradients = new LinkedHashMap<>();
    model.gradient().gradientForVariable().forEach((key, view) -> gradients.put(key, view.dup()));
    assertThat(gradients.keySet()).isEqualTo(model.paramTable().keySet());
    gradients.forEach(
        (key, gradient) -> {
          INDArray values = model.paramTable().get(key);
          INDArray direction = Nd4j.randn(DataType.DOUBLE, values.shape());
          values.addi(direction.mul(STEP));
          withSameDropout.run();
          double above = model.score();
          values.subi(direction.mul(2 * STEP));
          withSameDropout.run();
          values.addi(direction.mul(STEP));
          double numerical = (above - model.score()) / (2 * STEP) * model.batchSize();
          double analytic = gradient.mul(direction).sumNumber().doubleValue();
          assertThat(Math.abs(analytic)).as(key).isGreaterThan(1e-5);
          assertThat(analytic)
              .as(key)
              .isCloseTo(numerical, within(1e-6 * (1 + Math.abs(numerical))));
        });
  }

  private static void check(MultiLayerConfiguration conf, DataSet data) {
    MultiLayerNetwork network = network(conf);
    check(
        network,
        () -> {
          network.setInput(data.getFeatures());
          network.setLabels(data.getLabels());
          network.setLayerMaskArrays(data.getFeaturesMaskArray(), data.getLabelsMaskArray());
          network.computeGradientAndScore();
        });
  }

  @ParameterizedTest
  @CsvSource({"3,5,false", "3,5,true", "1,4,false", "2,1,false", "1,1,false"})
  void aTiedGptHasTheGradientOfItsScore(int examples, int steps, boolean masked) {
    MultiLayerConfiguration conf = Transformers.gpt(defaults(new NoOp()), 1);
    check(conf, Transformers.text(1, examples, steps, masked));
  }

  @ParameterizedTest
  @EnumSource(RNNFormat.class)
  void theLayersWorkBetweenStockOnesWithDropoutAndNoResidual(RNNFormat format) {
    MultiLayerConfiguration conf =
        defaults(new NoOp())
            .activation(Activation.TANH)
            .list()
            .layer(new ColumnParallelDense.Builder().nOut(5).build())
            .layer(new PositionalEmbedding.Builder().maxLength(4).dropOut(0.8).build())
            .layer(
                new CausalSelfAttention.Builder()
                    .nOut(4)
                    .nHeads(2)
                    .residual(false)
                    .dropOut(0.8)
                    .attentionDropOut(0.7)
                    .build())
            .layer(new LayerNorm.Builder().build())
            .layer(new GeluBlock.Builder().nOut(3).residual(false).dropOut(0.8).build())
            .layer(new RowParallelDense.Builder().nOut(4).build())
            .layer(
                new RnnOutputLayer.Builder(LossFunction.MSE)
                    .activation(Activation.IDENTITY)
                    .nOut(4)
                    .build())
            .setInputType(InputType.recurrent(4, format))
            .build();
    check(
        conf,
        new DataSet(Nd4j.randn(DataType.DOUBLE, 3, 4, 4), Nd4j.randn(DataType.DOUBLE, 3, 4, 4)));
  }

  @Test
  void theLayersTakePlainExamplesAndLabelsThatAreProbabilities() {
    MultiLayerConfiguration conf =
        defaults(new NoOp())
            .list()
            .layer(new DenseLayer.Builder().nIn(3).nOut(4).build())
            .layer(new GeluBlock.Builder().build())
            .layer(new LayerNorm.Builder().build())
            .layer(new VocabParallelOutput.Builder().nOut(5).dropOut(0.9).build())
            .build();
    INDArray labels = Transforms.softmax(Nd4j.randn(DataType.DOUBLE, 6, 5));
    check(conf, new DataSet(Nd4j.randn(DataType.DOUBLE, 6, 3), labels));
  }

  @Test
  void aGraphTiesAnOutputThatIsDeclaredBeforeItsEmbedding() {
    int words = Transformers.VOCABULARY;
    ComputationGraph graph =
        new ComputationGraph(
            defaults(new NoOp())
                .graphBuilder()
                .addInputs("in")
                .addLayer(
                    "next",
                    new VocabParallelOutput.Builder().nOut(words).tiedTo("tokens").build(),
                    "attention")
                .addLayer(
                    "tokens", new VocabParallelEmbedding.Builder().nIn(words).nOut(4).build(), "in")
                .addLayer(
                    "attention", new CausalSelfAttention.Builder().nHeads(4).build(), "tokens")
                .setOutputs("next")
                .setInputTypes(InputType.recurrent(1))
                .build());
    graph.init();
    DataSet data = Transformers.text(2, 3, 4, true);
    check(
        graph,
        () -> {
          graph.setInputs(data.getFeatures());
          graph.setLabels(data.getLabels());
          graph.setLayerMaskArrays(
              new INDArray[] {data.getFeaturesMaskArray()},
              new INDArray[] {data.getLabelsMaskArray()});
          graph.computeGradientAndScore();
        });
  }
}
