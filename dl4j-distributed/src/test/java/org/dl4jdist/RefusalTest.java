package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestData.single;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.function.IntFunction;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.impl.LossFMeasure;

class RefusalTest {
  private static final InputType FIVE = InputType.feedForward(5);

  /** Asserts that wrap refuses on both of two ranks, and leaves the group usable. */
  private static void requireRefusal(IntFunction<Object> model, String strategy, String... parts) {
    ranks(2)
        .run(
            world -> {
              assertThatThrownBy(
                      () ->
                          DistributedModel.wrap(
                              model.apply(world.rank()), world, Strategy.parse(strategy)))
                  .isInstanceOf(IllegalArgumentException.class)
                  .hasMessageContainingAll(parts);
              world.barrier();
            });
  }

  private static MultiLayerNetwork of(Layer... layers) {
    return sequence(base(DataType.DOUBLE, sgd()), FIVE, layers);
  }

  @Test
  void ranksWithDifferentNetworksAreToldWhichLayerDiffers() {
    requireRefusal(
        rank -> of(dense(4), dense(6 + rank), softmax(3)),
        "",
        "layer 'layer1'",
        "nOut=6",
        "nOut=7");
    requireRefusal(
        rank -> rank == 0 ? of(dense(4)) : of(dense(4), softmax(3)), "", "layer 'layer1'");
    requireRefusal(
        rank -> sequence(base(DataType.DOUBLE, new Sgd(1 + rank)), FIVE, softmax(3)),
        "",
        "layer 'layer0'",
        "learningRate=2.0");
    requireRefusal(
        rank -> rank == 0 ? of(softmax(3)) : "text",
        "",
        "Ranks 0 and 1 wrapped different things",
        "the network");
  }

  @Test
  @SuppressWarnings("deprecation")
  void lineSearchIsRefusedByName() {
    requireRefusal(
        rank ->
            sequence(
                base(DataType.DOUBLE, sgd()).optimizationAlgo(OptimizationAlgorithm.LBFGS),
                FIVE,
                softmax(3)),
        "",
        "LBFGS",
        "STOCHASTIC_GRADIENT_DESCENT");
  }

  @Test
  void layersThatCannotBeExactAreRefusedByNameWithTheWayOut() {
    requireRefusal(
        rank -> of(dense(4), new BatchNormalization.Builder().name("norm").build(), softmax(3)),
        "micro=2",
        "'norm'",
        "batchnorm=local");
    requireRefusal(
        rank ->
            of(
                new OutputLayer.Builder(new LossFMeasure())
                    .activation(Activation.SOFTMAX)
                    .nOut(2)
                    .name("f")
                    .build()),
        "",
        "'f'",
        "F-measure");
    requireRefusal(
        rank -> of(dense(4), new OCNNOutputLayer.Builder().hiddenLayerSize(2).build()),
        "",
        "OCNNOutputLayer",
        "one data rank");
  }

  @Test
  void localBatchNormUsesEachSharesOwnStatistics() {
    TestModel model = TestModels.named("BatchNorm after dense layers").withSteps(1);
    double[] local = SameResult.on(2, "batchnorm=local").train(model, DataType.DOUBLE).parameters();
    // With SGD, one step on two equal shares is the mean of a step on each.
    INDArray mean = Nd4j.zeros(DataType.DOUBLE, local.length);
    for (int half = 0; half < 2; half++) {
      MultiLayerNetwork plain = (MultiLayerNetwork) model.build(DataType.DOUBLE);
      plain.fit(single(model.batch(0, DataType.DOUBLE)).getRange(4 * half, 4 * half + 4));
      mean.addi(plain.params().div(2));
    }
    requireSame(Nd4j.createFromArray(local), mean);
  }

  @Test
  void aNetworkWithNoLossGivesOutputsButCannotBeFitted() {
    ranks(1)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(of(dense(3)), world)) {
                assertThatThrownBy(() -> model.fit(batch(1, 4)))
                    .hasMessageContaining("'layer0' has no loss");
                INDArray features = batch(1, 4).getFeatures();
                requireSame(model.output(features), model.network().output(features));
              }
            });
  }
}
