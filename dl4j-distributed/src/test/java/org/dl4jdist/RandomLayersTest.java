package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.dropout.GaussianNoise;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.DropoutLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.weightnoise.DropConnect;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;

class RandomLayersTest {
  private static final TestModel NOISY =
      TestModel.of(
              "noisy",
              type ->
                  sequence(
                      base(type, adam()),
                      InputType.feedForward(5),
                      new DenseLayer.Builder().nOut(8).weightNoise(new DropConnect(0.8)).build(),
                      new DenseLayer.Builder().nOut(8).dropOut(0.7).build(),
                      new DropoutLayer(new GaussianNoise(0.1)),
                      new DenseLayer.Builder()
                          .nOut(8)
                          .activation(Activation.RRELU)
                          .dropOut(0.9)
                          .build(),
                      new OutputLayer.Builder()
                          .activation(Activation.SOFTMAX)
                          .nOut(3)
                          .dropOut(0.8)
                          .build()),
              data -> set(data.normal(5), data.oneHot(3)))
          .withSteps(6);

  @Test
  void replicasStayBitIdenticalAndASeededRunRepeatsExactlyEvenWithRecomputation() {
    Outcome first = SameResult.on(3, "micro=2").train(NOISY, DataType.FLOAT);
    SameResult.on(3, "micro=2").train(NOISY, DataType.FLOAT).requireCloseTo(first, 0);
    SameResult.on(3, "micro=2,recompute=true")
        .train(NOISY, DataType.FLOAT)
        .requireCloseTo(first, 0);
  }

  @Test
  void everyExampleOfEveryRankAndStepGetsItsOwnDropoutMask() {
    List<String> rows = firstLayersRows(new DropoutLayer.Builder(0.5).build());
    assertThat(rows).hasSize(12).doesNotHaveDuplicates();
    double kept =
        rows.stream().mapToLong(row -> row.split("2\\.0", -1).length - 1).sum() / (12.0 * 200);
    assertThat(kept).isBetween(0.45, 0.55);
  }

  @Test
  void weightNoiseIsDrawnOnceForTheWholeBatch() {
    Layer noisy =
        new DenseLayer.Builder()
            .nOut(4)
            .updater(new Sgd(0))
            .weightNoise(new DropConnect(0.5))
            .build();
    assertThat(new HashSet<>(firstLayersRows(noisy)))
        .as("one result for each of two steps")
        .hasSize(2);
  }

  /**
   * Returns what a first layer makes of equal examples: two on each of three ranks, in two steps.
   */
  private static List<String> firstLayersRows(Layer layer) {
    List<String> rows = new CopyOnWriteArrayList<>();
    List<Double> draws =
        ranks(3)
            .call(
                world -> {
                  var network =
                      sequence(
                          base(DataType.DOUBLE, sgd()),
                          InputType.feedForward(200),
                          layer.clone(),
                          softmax(3));
                  try (var model = DistributedModel.wrap(network, world)) {
                    model.addListenersOnAllRanks(
                        new BaseTrainingListener() {
                          @Override
                          public void onForwardPass(Model unused, List<INDArray> activations) {
                            Arrays.stream(activations.get(1).toDoubleMatrix())
                                .map(Arrays::toString)
                                .forEach(rows::add);
                          }
                        });
                    for (int step = 0; step < 2; step++) {
                      model.fit(Nd4j.ones(DataType.DOUBLE, 6, 200), batch(1, 6).getLabels());
                    }
                  }
                  return Nd4j.rand(1).getDouble(0);
                });
    assertThat(draws).as("the user's generator").containsOnly(draws.get(0));
    return rows;
  }
}
