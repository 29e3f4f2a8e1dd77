package org.dl4jdist.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.testing.TestModels.mlpAdam;

import java.util.List;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.solvers.BaseOptimizer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/** The small MLP of the table and its data, in the types that a MultiLayerNetwork's user has. */
public final class Fixtures {
  private Fixtures() {}

  /** Returns an initialised 5-8-7-6-3 network with Adam, in DOUBLE. */
  public static MultiLayerNetwork mlp() {
    return (MultiLayerNetwork) mlpAdam().build(DataType.DOUBLE);
  }

  /** Returns seeded examples for it. */
  public static DataSet batch(long seed, int examples) {
    TestData data = new TestData(seed, examples, DataType.DOUBLE);
    return new DataSet(data.normal(5), data.oneHot(3));
  }

  /** Returns seeded batches of these sizes. */
  public static DataSetIterator batches(long seed, int... sizes) {
    return iterator(
        IntStream.range(0, sizes.length).mapToObj(i -> batch(seed + i, sizes[i])).toList());
  }

  /** Returns an iterator that can be reset. */
  public static DataSetIterator iterator(List<DataSet> batches) {
    return new org.deeplearning4j.datasets.iterator.ExistingDataSetIterator(batches) {
      private static final long serialVersionUID = 1L;

      @Override
      public boolean asyncSupported() {
        return false;
      }
    };
  }

  /**
   * Asserts that two networks have the same parameters, updater state and counters, within 1e-9.
   */
  public static void requireSame(Model actual, Model expected) {
    assertThat(BaseOptimizer.getEpochCount(actual))
        .as("epoch")
        .isEqualTo(BaseOptimizer.getEpochCount(expected));
    Outcome.of(actual, new double[0], null)
        .requireCloseTo(Outcome.of(expected, new double[0], null), SameResult.TOLERANCE);
  }

  /** Asserts that two arrays have one shape, and values within 1e-9. */
  public static void requireSame(INDArray actual, INDArray expected) {
    assertThat(actual.shape()).isEqualTo(expected.shape());
    assertThat(Outcome.distance(Outcome.values(actual), Outcome.values(expected)))
        .isBetween(0.0, SameResult.TOLERANCE);
  }
}
