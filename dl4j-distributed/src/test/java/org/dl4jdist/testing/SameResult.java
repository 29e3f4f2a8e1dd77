package org.dl4jdist.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Model;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.LocalRanks;
import org.dl4jdist.group.ProcessGroup;
import org.junit.jupiter.api.DynamicTest;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/**
 * Checks the first promise: a model trained on some ranks under a strategy ends where plain DL4J
 * does.
 *
 * <pre>{@code
 * @TestFactory
 * Stream<DynamicTest> theTable() {
 *   return SameResult.on(3, "zero=2").tests(TestModels.all());
 * }
 * }</pre>
 *
 * @param initialized whether the networks are initialised before they are wrapped
 */
public record SameResult(int ranks, String strategy, boolean initialized) {
  public static final double TOLERANCE = 1e-9;

  private static final Pattern CLIP = Pattern.compile("clip=([^,]+)");

  public static SameResult on(int ranks, String strategy) {
    return new SameResult(ranks, strategy, true);
  }

  /** Returns ranks as threads, with a deadline that no load reaches. */
  public static LocalRanks ranks(int count) {
    return LocalRanks.of(count).within(Duration.ofMinutes(10));
  }

  /** Wraps networks that were never initialised, where the model allows. */
  public SameResult uninitialized() {
    return new SameResult(ranks, strategy, false);
  }

  /** Returns a test for each model. */
  public Stream<DynamicTest> tests(List<TestModel> models) {
    return models.stream()
        .map(model -> DynamicTest.dynamicTest(model + " on " + this, () -> require(model)));
  }

  /** Returns a test of {@link #requireInFloat} for each model. */
  public Stream<DynamicTest> testsInFloat(List<TestModel> models) {
    return models.stream()
        .map(model -> DynamicTest.dynamicTest(model + " on " + this, () -> requireInFloat(model)));
  }

  /** Asserts that, in DOUBLE, all ranks end with the same bits, and within 1e-9 of plain DL4J. */
  public void require(TestModel model) {
    Matcher clip = CLIP.matcher(strategy);
    double norm = clip.find() ? Double.parseDouble(clip.group(1)) : Double.POSITIVE_INFINITY;
    Outcome expected = Oracle.of(model, DataType.DOUBLE, norm);
    train(model, DataType.DOUBLE).requireCloseTo(expected, TOLERANCE);
  }

  /**
   * Asserts that, in FLOAT, the parameters are within ten times plain DL4J's distance from DOUBLE.
   */
  public void requireInFloat(TestModel model) {
    double[] exact = Oracle.of(model, DataType.DOUBLE).parameters();
    double plain = Outcome.distance(Oracle.of(model, DataType.FLOAT).parameters(), exact);
    assertThat(Outcome.distance(train(model, DataType.FLOAT).parameters(), exact))
        .isBetween(0.0, 10 * plain);
  }

  /** Trains the model, and returns what all ranks agree on to the last bit. */
  public Outcome train(TestModel model, DataType type) {
    List<Outcome> outcomes = ranks(ranks).call(world -> train(world, model, type));
    outcomes.forEach(outcome -> outcome.requireCloseTo(outcomes.get(0), 0));
    return outcomes.get(0);
  }

  /** Trains the model on one rank of a job. */
  public Outcome train(ProcessGroup world, TestModel model, DataType type) {
    Model network =
        initialized || type != DataType.DOUBLE ? model.build(type) : model.builder().apply(type);
    try (var wrapped = DistributedModel.wrap(network, world, Strategy.parse(strategy))) {
      double[] scores = new double[model.steps()];
      for (int step = 0; step < scores.length; step++) {
        wrapped.fit(model.batch(step, type));
        scores[step] = wrapped.score();
      }
      MultiDataSet probe = model.batch(1, type);
      INDArray output = wrapped.output(probe.getFeatures(), probe.getFeaturesMaskArrays())[0];
      return Outcome.of(wrapped.gather(), scores, output);
    }
  }

  @Override
  public String toString() {
    return ranks + " ranks" + (strategy.isEmpty() ? "" : " under " + strategy);
  }
}
