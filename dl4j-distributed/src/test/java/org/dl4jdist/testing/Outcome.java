package org.dl4jdist.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.solvers.BaseOptimizer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** What a training run ends with, in DOUBLE. */
public record Outcome(
    double[] parameters, double[] updaterState, double[] scores, double[] output, int iteration) {

  /** Reads a plain network. */
  public static Outcome of(Model network, double[] scores, INDArray output) {
    return new Outcome(
        values(network.params()),
        values(updaterState(network)),
        scores,
        values(output),
        BaseOptimizer.getIterationCount(network));
  }

  public static INDArray updaterState(Model network) {
    return network instanceof MultiLayerNetwork plain
        ? plain.getUpdater().getStateViewArray()
        : ((ComputationGraph) network).getUpdater().getStateViewArray();
  }

  /** Returns an array's elements in row-major order; none for null. */
  public static double[] values(INDArray array) {
    return array == null
        ? new double[0]
        : array.dup('c').castTo(DataType.DOUBLE).reshape(array.length()).toDoubleVector();
  }

  /** Returns the largest difference of two arrays' elements; NaN if either has one. */
  public static double distance(double[] first, double[] second) {
    assertThat(first).hasSameSizeAs(second);
    return IntStream.range(0, first.length)
        .mapToDouble(i -> Math.abs(first[i] - second[i]))
        .max()
        .orElse(0);
  }

  /** Asserts that every value is within a tolerance of the expected one. */
  public void requireCloseTo(Outcome expected, double tolerance) {
    assertThat(iteration).as("iteration").isEqualTo(expected.iteration);
    assertThat(distance(parameters, expected.parameters))
        .as("parameters")
        .isBetween(0.0, tolerance);
    assertThat(distance(updaterState, expected.updaterState))
        .as("updater state")
        .isBetween(0.0, tolerance);
    assertThat(distance(scores, expected.scores)).as("scores").isBetween(0.0, tolerance);
    assertThat(distance(output, expected.output)).as("output").isBetween(0.0, tolerance);
  }
}
