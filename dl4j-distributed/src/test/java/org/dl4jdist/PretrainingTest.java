package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.iterator;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.softmax;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.AutoEncoder;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.variational.GaussianReconstructionDistribution;
import org.deeplearning4j.nn.conf.layers.variational.VariationalAutoencoder;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.dl4jdist.checkpoint.TrainingStoppedException;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

class PretrainingTest {
  private static ComputationGraph stacked() {
    var graph =
        new ComputationGraph(
            base(DataType.DOUBLE, adam())
                .l2(0.01)
                .activation(Activation.SIGMOID)
                .graphBuilder()
                .addInputs("in")
                .addLayer(
                    "first", new AutoEncoder.Builder().corruptionLevel(0).nOut(6).build(), "in")
                .addLayer("plain", dense(5), "first")
                .addLayer(
                    "second", new AutoEncoder.Builder().corruptionLevel(0).nOut(4).build(), "plain")
                .addLayer("out", softmax(3), "second")
                .setOutputs("out")
                .setInputTypes(InputType.feedForward(5))
                .build());
    graph.init();
    return graph;
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "zero=3,micro=2"})
  void stackedAutoencodersEqualPlainDl4jAndTrainOnAfterwards(String strategy) {
    ComputationGraph plain = stacked();
    plain.pretrain(batches(1, 7, 2, 5));
    plain.pretrainLayer("second", batches(4, 6, 6));
    double score = plain.getLayer("second").score();
    INDArray pretrained = plain.params().dup();
    ComputationGraph tuned = stacked();
    tuned.setParams(pretrained);
    tuned.fit(batch(9, 7));
    ranks(3)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(stacked(), world, Strategy.parse(strategy))) {
                model.pretrain(batches(1, 7, 2, 5));
                model.pretrainLayer("second", batches(4, 6, 6));
                assertThat(model.score()).isCloseTo(score, within(SameResult.TOLERANCE));
                requireSame(model.gather().params(), pretrained);
                model.fit(batch(9, 7));
                requireSame(model.gather(), tuned);
              }
            });
  }

  /** Returns batches of which reading the first runs an action. */
  private static DataSetIterator interruptedBy(Runnable action) {
    DataSetIterator data = iterator(List.of(batch(1, 7), batch(2, 6), batch(3, 5)));
    var first = new AtomicBoolean(true);
    data.setPreProcessor(
        batch -> {
          if (first.getAndSet(false)) {
            action.run();
          }
        });
    return data;
  }

  private static INDArray afterOneBatchOfTheFirstLayer() {
    ComputationGraph plain = stacked();
    plain.pretrainLayer("first", iterator(List.of(batch(1, 7))));
    return plain.params();
  }

  @Test
  void aStopOnOneRankEndsThePretrainingOfAllLayersAndNoLaterFit() {
    INDArray expected = afterOneBatchOfTheFirstLayer();
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(stacked(), world)) {
                model.pretrain(interruptedBy(world.rank() == 1 ? model::stop : () -> {}), 3);
                requireSame(model.network().params(), expected);
                model.fit(batch(9, 7));
                assertThat(model.iteration()).isOne();
              }
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "zero=3"})
  void aRequestToTerminateSavesWhatIsPretrainedSoFar(String strategy, @TempDir Path folder) {
    INDArray expected = afterOneBatchOfTheFirstLayer();
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(stacked(), world, Strategy.parse(strategy))) {
                model.resumeOrStart(folder);
                Runnable sigterm = model.session().progress()::requestTermination;
                DataSetIterator data = interruptedBy(world.rank() == 1 ? sigterm : () -> {});
                assertThatThrownBy(() -> model.pretrain(data, 3))
                    .isInstanceOf(TrainingStoppedException.class);
              }
              try (var model = DistributedModel.wrap(stacked(), world)) {
                model.loadCheckpoint(folder);
                requireSame(model.network().params(), expected);
              }
            });
  }

  @Test
  void aVariationalAutoencoderLearnsAndItsReplicasStayIdentical() {
    List<double[]> parameters =
        ranks(2)
            .call(
                world -> {
                  Layer vae =
                      new VariationalAutoencoder.Builder()
                          .encoderLayerSizes(6)
                          .decoderLayerSizes(6)
                          .reconstructionDistribution(
                              new GaussianReconstructionDistribution(Activation.IDENTITY))
                          .nOut(2)
                          .build();
                  INDArray features = batch(1, 31).getFeatures().muli(0.1).addi(1);
                  try (var model =
                      DistributedModel.wrap(
                          sequence(base(DataType.DOUBLE, adam()), InputType.feedForward(5), vae),
                          world)) {
                    model.pretrainLayer(0, features);
                    double first = model.score();
                    model.pretrainLayer(
                        0,
                        iterator(List.of(new org.nd4j.linalg.dataset.DataSet(features, null))),
                        40);
                    assertThat(model.score()).isLessThan(first / 2);
                    assertThatThrownBy(() -> model.pretrainLayer(1, features))
                        .hasMessageContaining("no layer 1");
                    return Outcome.values(model.network().params());
                  }
                });
    assertThat(parameters.get(1)).isEqualTo(parameters.get(0));
  }
}
