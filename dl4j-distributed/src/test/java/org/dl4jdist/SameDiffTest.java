package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestModels.adam;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.data.GradientHook;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Loss;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.GradientUpdater;

class SameDiffTest {
  private static final int[] SIZES = {8, 7, 2, 5, 1};
  private static final int STEPS = 20;

  /** Makes a loss from the logits, the labels and a weight for each example. */
  private interface LossOf {
    SDVariable apply(SameDiff graph, SDVariable logits, SDVariable labels, SDVariable weights);
  }

  private static final Map<String, LossOf> LOSSES =
      Map.of(
          "cross-entropy", (g, z, y, w) -> g.loss().softmaxCrossEntropy(y, z, null),
          "mean and a penalty",
              (g, z, y, w) ->
                  g.math()
                      .square(z.sub(y))
                      .mean()
                      .add(g.math().square(g.getVariable("w0")).sum().mul(0.01)),
          "sum and mean",
              (g, z, y, w) -> g.math().square(z.sub(y)).sum().mul(0.1).add(g.math().abs(z).mean()),
          "one for each example",
              (g, z, y, w) -> g.loss().meanSquaredError(y, z, null, LossReduce.NONE),
          "summing loss", (g, z, y, w) -> g.loss().huberLoss(y, z, null, LossReduce.SUM, 1),
          "mean over non-zero weights",
              (g, z, y, w) ->
                  g.loss().meanSquaredError(y, z, w, LossReduce.MEAN_BY_NONZERO_WEIGHT_COUNT),
          "mean by weight",
              (g, z, y, w) ->
                  g.loss().meanSquaredError(y, z, w.add(0.5), LossReduce.MEAN_BY_WEIGHT));

  private static SameDiff graph(LossOf loss) {
    SameDiff graph = SameDiff.create();
    SDVariable input = graph.placeHolder("input", DataType.DOUBLE, -1, 5);
    SDVariable labels = graph.placeHolder("labels", DataType.DOUBLE, -1, 3);
    SDVariable weights = graph.placeHolder("weights", DataType.DOUBLE, -1, 3);
    SDVariable w0 = graph.var("w0", new TestData(1, 5, DataType.DOUBLE).normal(4).muli(0.5));
    SDVariable b0 = graph.var("b0", Nd4j.zeros(DataType.DOUBLE, 4));
    SDVariable w1 =
        graph.var("w1", new TestData(2, 4, DataType.DOUBLE).normal(3).muli(0.5).dup('f'));
    SDVariable logits = graph.math().tanh(input.mmul(w0).add(b0)).mmul("logits", w1);
    graph.nn().softmax("probabilities", logits);
    graph.setLossVariables(loss.apply(graph, logits, labels, weights).rename("loss"));
    graph.setTrainingConfig(
        new TrainingConfig.Builder()
            .updater(adam())
            .l2(0.01)
            .dataSetFeatureMapping("input")
            .dataSetLabelMapping("labels")
            .dataSetLabelMaskMapping("weights")
            .build());
    return graph;
  }

  private static DataSet data(int step) {
    TestData data = new TestData(step, SIZES[step % SIZES.length], DataType.DOUBLE);
    return new DataSet(data.normal(5), data.oneHot(3), null, data.mask(3));
  }

  private static void requireSameState(SameDiff actual, SameDiff expected) {
    for (String name : List.of("w0", "b0", "w1")) {
      requireSame(actual.getVariable(name).getArr(), expected.getVariable(name).getArr());
      GradientUpdater<?> updater = actual.getUpdaterMap().get(name);
      GradientUpdater<?> plain = expected.getUpdaterMap().get(name);
      plain.getState().forEach((key, state) -> requireSame(updater.getState().get(key), state));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "cross-entropy | dp=2",
        "mean and a penalty | dp=3",
        "sum and mean | dp=2,micro=2",
        "one for each example | dp=3",
        "cross-entropy | dp=3,zero=2,micro=2",
        "summing loss | dp=2,zero=1",
        "mean over non-zero weights | dp=3,micro=2",
        "mean by weight | dp=2,zero=3"
      })
  void sharesAreWeightedByHowTheLossReduces(String loss, String text) {
    SameDiff plain = graph(LOSSES.get(loss));
    IntStream.range(0, STEPS - 1).forEach(step -> plain.fit(data(step)));
    DataSet last = data(1);
    Map<String, INDArray> placeholders =
        Map.of(
            "input",
            last.getFeatures(),
            "labels",
            last.getLabels(),
            "weights",
            last.getLabelsMaskArray());
    double score =
        plain.outputSingle(placeholders, "loss").sumNumber().doubleValue()
            + plain.calcRegularizationScore();
    plain.fit(last);
    INDArray output = plain.outputSingle(placeholders, "probabilities");
    ranks(text.charAt("dp=".length()) - '0')
        .run(
            world -> {
              try (var model =
                  DistributedModel.wrap(graph(LOSSES.get(loss)), world, Strategy.parse(text))) {
                IntStream.range(0, STEPS - 1).forEach(step -> model.fit(data(step)));
                model.fit(last);
                assertThat(model.score()).isCloseTo(score, within(SameResult.TOLERANCE));
                requireSameState(model.gather(), plain);
                requireSame(
                    model
                        .output(Map.of("input", last.getFeatures()), "probabilities")
                        .get("probabilities"),
                    output);
              }
            });
  }

  @Test
  void theGraphStaysLiveIsSavedAsAStockFileAndIsOrdinaryAfterClose(@TempDir Path folder) {
    SameDiff plain = graph(LOSSES.get("cross-entropy"));
    IntStream.range(0, 3).forEach(step -> plain.fit(data(step)));
    SameDiff early = graph(LOSSES.get("cross-entropy"));
    IntStream.range(0, 2).forEach(step -> early.fit(data(step)));
    Path file = folder.resolve("graph.fb");
    ranks(2)
        .run(
            world -> {
              SameDiff graph = graph(LOSSES.get("cross-entropy"));
              if (world.rank() == 0) {
                graph.fit(data(0));
              }
              List<Double> losses = new ArrayList<>();
              graph.addListeners(
                  new BaseListener() {
                    @Override
                    public boolean isActive(Operation operation) {
                      return operation == Operation.TRAINING;
                    }

                    @Override
                    public void iterationDone(
                        SameDiff unused, At at, MultiDataSet batch, Loss loss) {
                      losses.add(loss.totalLoss());
                    }
                  });
              try (var model = DistributedModel.wrap(graph, world)) {
                model.fit(data(1));
                assertThat(losses)
                    .isEqualTo(world.rank() == 0 ? List.of(model.score()) : List.of());
                assertThatThrownBy(() -> graph.fit(data(2))).hasMessageContaining("model.fit");
                assertThat(
                        model
                            .evaluate(batches(1, 7, 4), "probabilities", new Evaluation())
                            .getNumRowCounter())
                    .isEqualTo(11);
                assertThatThrownBy(() -> model.evaluate(batches(1, 7)))
                    .hasMessageContaining("name of a variable");
                assertThatThrownBy(() -> model.output(Map.of(), "loss"))
                    .hasMessageContaining("no value for each example");
                model.save(file);
              }
              graph.fit(data(2));
              requireSameState(graph, plain);
            });
    requireSameState(SameDiff.load(file.toFile(), true), early);
  }

  @Test
  void aBucketLeavesBeforeTheBackwardGraphHasEnded() {
    ranks(2)
        .run(
            world -> {
              List<String> events = new ArrayList<>();
              GradientHook watching =
                  bucket -> {
                    events.add("bucket");
                    return GradientHook.ALL_REDUCE.start(bucket);
                  };
              Strategy strategy = Strategy.builder().bucketBytes(1).gradientHook(watching).build();
              try (var model =
                  DistributedModel.wrap(graph(LOSSES.get("cross-entropy")), world, strategy)) {
                ((Spans.Switch) model.session().setup().spans())
                    .to(
                        (kind, name, micro, start) -> {
                          if (kind == Spans.Kind.BACKWARD) {
                            events.add("end");
                          }
                        });
                model.fit(data(0));
              }
              assertThat(events).containsExactly("bucket", "bucket", "bucket", "end");
            });
  }

  @Test
  void anotherOperationAcrossTheBatchIsRefusedUnlessDeclared() {
    LossOf centered = (g, z, y, w) -> g.math().square(z.sub("centered", z.mean(0)).sub(y)).mean();
    LossOf worst = (g, z, y, w) -> g.math().square(z.sub(y)).max("worst");
    ranks(2)
        .run(
            world -> {
              assertThatThrownBy(() -> DistributedModel.wrap(graph(centered), world))
                  .hasMessageContainingAll("'centered'", "perexample=centered");
              assertThatThrownBy(() -> DistributedModel.wrap(graph(worst), world))
                  .hasMessageContaining("reduce_max across the examples");
              assertThatThrownBy(() -> DistributedModel.wrap(SameDiff.create(), world))
                  .hasMessageContaining("setTrainingConfig");
              try (var model =
                  DistributedModel.wrap(
                      graph(centered), world, Strategy.parse("perexample=centered"))) {
                model.fit(data(0));
                assertThat(model.score()).isPositive();
              }
            });
  }
}
