package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.iterator;
import static org.dl4jdist.testing.Fixtures.mlp;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestData.single;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.softmax;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.testing.TestData;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.evaluation.classification.ROCMultiClass;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.schedule.ScheduleType;
import org.nd4j.linalg.schedule.StepSchedule;

class WrappedNetworkTest {
  @Test
  void allRanksStartFromRankZerosParametersStateCountersAndGenerator() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 6, 5));
    plain.fit(batch(9, 7));
    List<Double> draws =
        ranks(3)
            .call(
                world -> {
                  MultiLayerNetwork network = mlp();
                  if (world.rank() == 0) {
                    network.fit(batches(1, 6, 5));
                  } else {
                    network.params().addi(world.rank());
                  }
                  Nd4j.getRandom().setSeed(world.rank() + 5);
                  try (var model = DistributedModel.wrap(network, world)) {
                    model.fit(batch(9, 7));
                    requireSame(network, plain);
                  }
                  return Nd4j.rand(1).getDouble(0);
                });
    Nd4j.getRandom().setSeed(5);
    assertThat(draws).containsOnly(Nd4j.rand(1).getDouble(0));
  }

  @Test
  void theNetworkStaysLiveButItsOwnFitThrowsUntilTheModelIsClosed() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batch(1, 6));
    INDArray output = plain.output(batch(2, 3).getFeatures());
    plain.setParams(plain.params().mul(0.5));
    plain.fit(batch(3, 5));
    plain.fit(batch(4, 5));
    ranks(2)
        .run(
            world -> {
              MultiLayerNetwork network = mlp();
              var model = DistributedModel.wrap(network, world);
              model.fit(batch(1, 6));
              requireSame(network.output(batch(2, 3).getFeatures()), output);
              assertThat(network.score()).isEqualTo(model.score());
              network.setParams(network.params().mul(0.5));
              assertThatThrownBy(() -> network.fit(batch(3, 5))).hasMessageContaining("model.fit");
              assertThatThrownBy(() -> DistributedModel.wrap(network, world))
                  .hasMessageContaining("wrapped already");
              model.fit(batch(3, 5));
              model.close();
              assertThatThrownBy(() -> model.fit(batch(4, 5))).hasMessageContaining("closed");
              network.fit(batch(4, 5));
              requireSame(network, plain);
            });
  }

  @Test
  void epochSchedulesAndSetLearningRateWorkInMidRun() {
    Supplier<MultiLayerNetwork> scheduled =
        () -> {
          var rate = new StepSchedule(ScheduleType.EPOCH, 0.02, 0.5, 1);
          var network =
              sequence(
                  base(DataType.DOUBLE, new Adam(rate)),
                  InputType.feedForward(5),
                  dense(4),
                  dense(4),
                  softmax(3));
          network.init();
          return network;
        };
    MultiLayerNetwork plain = scheduled.get();
    plain.fit(batches(1, 6, 5), 3);
    plain.setLearningRate(1, 0.1);
    plain.fit(batches(1, 6, 5));
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(scheduled.get(), world)) {
                model.fit(batches(1, 6, 5), 3);
                model.network().setLearningRate(1, 0.1);
                model.fit(batches(1, 6, 5));
                requireSame(model.gather(), plain);
              }
            });
  }

  @Test
  void aSavedModelIsAStockFileWithItsNormalizerAndGoesOnFromItsCounters(@TempDir Path folder)
      throws IOException {
    Path file = folder.resolve("new folder/model.zip");
    var normalizer = new NormalizerStandardize();
    normalizer.fit(batch(1, 20));
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 6, 5), 2);
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.setNormalizer(normalizer);
                model.fit(batches(1, 6, 5));
                assertThatThrownBy(() -> model.save(folder))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("folder");
                model.save(file);
              }
              try (var model =
                  DistributedModel.wrap(
                      ModelSerializer.restoreMultiLayerNetwork(file.toFile()), world)) {
                model.fit(batches(1, 6, 5));
                requireSame(model.network(), plain);
              }
            });
    NormalizerStandardize restored = ModelSerializer.restoreNormalizerFromFile(file.toFile());
    requireSame(restored.getMean(), normalizer.getMean());
    assertThat(file.getParent().toFile().list()).containsExactly("model.zip");
  }

  @Test
  void evaluationsOfAnyKindCountEachExampleOnce() {
    MultiLayerNetwork plain = mlp();
    Evaluation classes = plain.evaluate(batches(1, 7, 2, 5));
    RegressionEvaluation errors = plain.evaluateRegression(batches(1, 7, 2, 5));
    double area = plain.evaluateROCMultiClass(batches(1, 7, 2, 5), 0).calculateAverageAUC();
    ranks(3)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse("micro=2"))) {
                Evaluation whole = model.evaluate(batches(1, 7, 2, 5));
                assertThat(whole.getNumRowCounter()).isEqualTo(14);
                assertThat(whole.confusionMatrix()).isEqualTo(classes.confusionMatrix());
                assertThat(model.evaluateRegression(batches(1, 7, 2, 5)).averageMeanSquaredError())
                    .isCloseTo(errors.averageMeanSquaredError(), within(1e-9));
                assertThat(
                        model
                            .evaluate(batches(1, 7, 2, 5), new ROCMultiClass(0))
                            .calculateAverageAUC())
                    .isCloseTo(area, within(1e-9));
                DataSetIterator own =
                    world.rank() == 0 ? batches(1, 7) : world.rank() == 1 ? null : batches(2, 2, 5);
                assertThat(model.evaluateLocal(own).confusionMatrix())
                    .isEqualTo(classes.confusionMatrix());
              }
            });
  }

  @Test
  void maskedTimeStepsAreNotEvaluated() {
    TestModel lstm = TestModels.named("LSTM with masks");
    List<DataSet> data =
        List.of(single(lstm.batch(0, DataType.DOUBLE)), single(lstm.batch(1, DataType.DOUBLE)));
    Evaluation expected =
        ((MultiLayerNetwork) lstm.build(DataType.DOUBLE)).evaluate(iterator(data));
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(lstm.build(DataType.DOUBLE), world)) {
                assertThat(model.evaluate(iterator(data)).confusionMatrix())
                    .isEqualTo(expected.confusionMatrix());
              }
            });
  }

  @Test
  void aGanOfTwoWrappedNetworksThatCopyWeightsEqualsPlainDl4j() {
    MultiLayerNetwork critic = critic();
    MultiLayerNetwork gan = gan();
    trainGan(critic, gan, critic::fit, gan::fit);
    ranks(2)
        .run(
            world -> {
              try (var first = DistributedModel.wrap(critic(), world);
                  var second = DistributedModel.wrap(gan(), world)) {
                trainGan(first.network(), second.network(), first::fit, second::fit);
                requireSame(first.network(), critic);
                requireSame(second.network(), gan);
              }
            });
  }

  private static MultiLayerNetwork critic() {
    var network =
        sequence(base(DataType.DOUBLE, adam()), InputType.feedForward(5), dense(4), softmax(2));
    network.init();
    return network;
  }

  private static MultiLayerNetwork gan() {
    var network =
        sequence(
            base(DataType.DOUBLE, adam()),
            InputType.feedForward(2),
            dense(5),
            new FrozenLayerWithBackprop(dense(4)),
            new FrozenLayerWithBackprop(softmax(2)));
    network.init();
    return network;
  }

  private static void trainGan(
      MultiLayerNetwork critic,
      MultiLayerNetwork gan,
      Consumer<DataSet> fitCritic,
      Consumer<DataSet> fitGan) {
    INDArray real = Nd4j.tile(Nd4j.createFromArray(new double[][] {{1, 0}}), 5, 1);
    for (int step = 0; step < 6; step++) {
      TestData data = new TestData(step, 5, DataType.DOUBLE);
      INDArray noise = data.normal(2);
      INDArray fakes = gan.feedForward(noise, false).get(1);
      fitCritic.accept(
          new DataSet(Nd4j.vstack(data.normal(5), fakes), Nd4j.vstack(real, real.rsub(1))));
      gan.getLayer(1).setParams(critic.getLayer(0).params());
      gan.getLayer(2).setParams(critic.getLayer(1).params());
      fitGan.accept(new DataSet(noise, real));
    }
  }
}
