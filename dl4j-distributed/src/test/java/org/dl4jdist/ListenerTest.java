package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.mlp;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.core.storage.StatsStorage;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.api.InvocationType;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.deeplearning4j.optimize.listeners.CheckpointListener;
import org.deeplearning4j.optimize.listeners.CollectScoresListener;
import org.deeplearning4j.optimize.listeners.EvaluativeListener;
import org.deeplearning4j.optimize.listeners.PerformanceListener;
import org.deeplearning4j.optimize.listeners.ScoreIterationListener;
import org.deeplearning4j.optimize.solvers.BaseOptimizer;
import org.deeplearning4j.ui.model.stats.StatsListener;
import org.deeplearning4j.ui.model.stats.api.StatsReport;
import org.deeplearning4j.ui.model.stats.api.StatsType;
import org.deeplearning4j.ui.model.stats.impl.DefaultStatsInitializationConfiguration;
import org.deeplearning4j.ui.model.stats.impl.DefaultStatsUpdateConfiguration;
import org.deeplearning4j.ui.model.storage.InMemoryStatsStorage;
import org.dl4jdist.testing.Outcome;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

class ListenerTest {
  /** Writes down what DL4J's score, performance and stats listeners read. */
  private static final class Recorder extends BaseTrainingListener {
    final List<String> events = new ArrayList<>();

    private void note(String event, double value) {
      events.add(String.format("%s %.7f", event, value));
    }

    @Override
    public void onEpochStart(Model model) {
      note("start", BaseOptimizer.getEpochCount(model));
    }

    @Override
    public void onForwardPass(Model model, List<INDArray> activations) {
      note("forward", activations.size());
    }

    @Override
    public void onGradientCalculation(Model model) {
      note("gradient", model.gradient().getGradientFor("1_W").getDouble(2, 3));
    }

    @Override
    public void iterationDone(Model model, int iteration, int epoch) {
      String where =
          iteration + " of " + epoch + ", " + model.batchSize() + " " + model.input().size(0);
      note("score at " + where, model.score());
      note("update", model.gradient().getGradientFor("1_W").getDouble(2, 3));
      note("parameters", model.params().norm2Number().doubleValue());
    }

    @Override
    public void onEpochEnd(Model model) {
      note("end", BaseOptimizer.getEpochCount(model));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "data=rank0,micro=2"})
  void listenersSeeWhatTheySeeInOneProcess(String strategy) {
    Recorder expected = new Recorder();
    MultiLayerNetwork plain = mlp();
    plain.setListeners(expected);
    plain.fit(batches(1, 7, 6), 2);
    ranks(3)
        .run(
            world -> {
              Recorder own = new Recorder();
              Recorder everywhere = new Recorder();
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse(strategy))) {
                model.network().setListeners(own);
                model.addListenersOnAllRanks(everywhere);
                model.fit(batches(1, 7, 6), 2);
              }
              assertThat(own.events).isEqualTo(world.rank() == 0 ? expected.events : List.of());
              assertThat(everywhere.events).isEqualTo(expected.events);
            });
  }

  @Test
  void dl4jsOwnListenersWorkOnTheLiveNetwork(@TempDir Path folder) throws IOException {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 7, 6));
    double accuracy = plain.evaluate(batches(5, 20)).accuracy();
    ranks(2)
        .run(
            world -> {
              var evaluative = new EvaluativeListener(batches(5, 20), 1, InvocationType.EPOCH_END);
              try (var model = DistributedModel.wrap(mlp(), world)) {
                if (world.rank() == 0) {
                  model.addListeners(
                      new CheckpointListener.Builder(folder.toFile())
                          .keepAll()
                          .saveEveryEpoch()
                          .build());
                }
                model.addListeners(
                    evaluative, new ScoreIterationListener(1), new PerformanceListener(1, true));
                model.fit(batches(1, 7, 6));
              }
              if (world.rank() == 0) {
                assertThat(((Evaluation) evaluative.getEvaluations()[0]).accuracy())
                    .isEqualTo(accuracy);
              }
            });
    MultiLayerNetwork saved = CheckpointListener.loadLastCheckpointMLN(folder.toFile());
    requireSame(saved.params(), plain.params());
    requireSame(Outcome.updaterState(saved), Outcome.updaterState(plain));
  }

  @Test
  void aCollectiveInARankZeroListenerThrowsAtOnce() {
    ranks(2)
        .run(
            world -> {
              List<Throwable> thrown = new ArrayList<>();
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.addListeners(
                    afterEachStep(
                        () -> {
                          thrown.add(catchThrowable(world::barrier));
                          thrown.add(catchThrowable(() -> model.evaluate(batches(1, 4))));
                        }));
                model.fit(batch(1, 4));
              }
              assertThat(thrown)
                  .hasSize(world.rank() == 0 ? 2 : 0)
                  .allSatisfy(each -> assertThat(each).hasMessageContaining("listener"));
            });
  }

  @Test
  void oneRankStopsAllAndTheNextFitGoesOnWithTheSameBatch() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 5, 6, 7));
    ranks(3)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.addListenersOnAllRanks(
                    afterEachStep(
                        () -> {
                          if (world.rank() == 2 && model.iteration() == 0) {
                            model.stop();
                          }
                        }));
                DataSetIterator data = batches(1, 5, 6, 7);
                model.fit(data, 9);
                assertThat(List.of(model.iteration(), model.epoch())).containsExactly(1, 0);
                model.fit(data);
                requireSame(model.network(), plain);
              }
            });
  }

  @ParameterizedTest
  @CsvSource({"'',true", "'',false", "data=rank0,true"})
  void afterAStopOtherDataStartsFromItsFirstBatch(String strategy, boolean resets) {
    MultiLayerNetwork plain = mlp();
    plain.fit(batch(1, 5));
    plain.fit(batches(4, 5, 8));
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse(strategy))) {
                boolean reads = world.rank() == 0 || strategy.isEmpty();
                model.addListeners(
                    afterEachStep(
                        () -> {
                          if (model.iteration() == 0) {
                            model.stop();
                          }
                        }));
                model.fit(reads ? batches(1, 5, 6, 7) : null);
                model.fit(reads ? resettable(resets, batches(4, 5, 8)) : null);
                requireSame(model.network(), plain);
              }
            });
  }

  @ParameterizedTest
  @CsvSource({"'',true", "'',false", "data=rank0,true"})
  void afterAStopANewIteratorOverTheSameDataGoesOn(String strategy, boolean resets) {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 5, 6, 7));
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse(strategy))) {
                boolean reads = world.rank() == 0 || strategy.isEmpty();
                model.addListeners(afterEachStep(model::stop));
                for (int fit = 0; fit < 4; fit++) {
                  model.fit(reads ? resettable(resets, batches(1, 5, 6, 7)) : null);
                }
                assertThat(List.of(model.iteration(), model.epoch())).containsExactly(3, 1);
                requireSame(model.network(), plain);
              }
            });
  }

  private static DataSetIterator resettable(boolean resets, DataSetIterator batches) {
    return resets ? batches : new ExistingDataSetIterator(batches);
  }

  @Test
  void aStopBeforeTheFirstBatchLosesNone() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 5, 6, 7));
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                DataSetIterator data = batches(1, 5, 6, 7);
                model.stop();
                model.fit(data);
                assertThat(model.iteration()).isZero();
                model.fit(data);
                requireSame(model.network(), plain);
              }
            });
  }

  @Test
  void anIteratorThatCannotBeResetLosesNoBatchToAStop() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 5, 6, 7));
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.addListeners(afterEachStep(model::stop));
                DataSetIterator stream = new ExistingDataSetIterator(batches(1, 5, 6, 7));
                for (int step = 1; step <= 3; step++) {
                  model.fit(stream);
                  assertThat(model.iteration()).isEqualTo(step);
                }
                model.fit(stream);
                requireSame(model.network(), plain);
              }
            });
  }

  @Test
  void theStatsListenerReportsWhatItDoesInOneProcess() {
    StatsStorage expected = new InMemoryStatsStorage();
    MultiLayerNetwork plain = mlp();
    plain.setListeners(stats(expected));
    plain.fit(batches(1, 7, 6));
    StatsStorage found = new InMemoryStatsStorage();
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.addListeners(stats(found));
                model.fit(batches(1, 7, 6));
              }
            });
    assertThat(lastReport(found)).containsExactly(lastReport(expected), within(1e-9));
  }

  private static TrainingListener stats(StatsStorage storage) {
    return new StatsListener(
        storage,
        new DefaultStatsInitializationConfiguration(false, false, true),
        new DefaultStatsUpdateConfiguration.Builder().reportingFrequency(1).build(),
        "run",
        "worker");
  }

  private static double[] lastReport(StatsStorage storage) {
    var report = (StatsReport) storage.getLatestUpdate("run", StatsListener.TYPE_ID, "worker");
    return new double[] {
      report.getIterationCount(),
      report.getScore(),
      report.getTotalExamples(),
      report.getMeanMagnitudes(StatsType.Parameters).get("1_W"),
      report.getMeanMagnitudes(StatsType.Gradients).get("1_W"),
      report.getMeanMagnitudes(StatsType.Updates).get("1_W")
    };
  }

  @ParameterizedTest
  @CsvSource({"zero=1, StatsListener", "zero=3, EvaluativeListener"})
  void aListenerThatReadsShardedStateIsRefusedByName(String strategy, String name) {
    Throwable refusal =
        catchThrowable(
            () ->
                ranks(2)
                    .run(
                        world -> {
                          try (var model =
                              DistributedModel.wrap(mlp(), world, Strategy.parse(strategy))) {
                            model.addListeners(
                                name.equals("StatsListener")
                                    ? stats(new InMemoryStatsStorage())
                                    : new EvaluativeListener(batches(5, 20), 1));
                            model.fit(batch(1, 4));
                          }
                        }));
    assertThat(refusal).hasStackTraceContaining(name + " reads state that this strategy shards");
  }

  @ParameterizedTest
  @ValueSource(strings = {"zero=1", "zero=3", "tp=2", "pp=2,micro=2"})
  void scoreAndPerformanceListenersWorkOnAShardedNetwork(String strategy) {
    CollectScoresListener expected = new CollectScoresListener(1);
    MultiLayerNetwork plain = mlp();
    plain.setListeners(expected);
    plain.fit(batches(1, 7, 6));
    CollectScoresListener found = new CollectScoresListener(1);
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse(strategy))) {
                model.addListeners(
                    found, new ScoreIterationListener(1), new PerformanceListener(1, true));
                model.fit(batches(1, 7, 6));
              }
            });
    assertThat(found.getListScore().toDoubleArray())
        .containsExactly(expected.getListScore().toDoubleArray(), within(1e-9));
  }

  private static TrainingListener afterEachStep(Runnable action) {
    return new BaseTrainingListener() {
      @Override
      public void iterationDone(Model model, int iteration, int epoch) {
        action.run();
      }
    };
  }
}
