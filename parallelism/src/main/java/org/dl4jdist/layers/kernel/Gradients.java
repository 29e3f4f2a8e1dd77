package org.dl4jdist.layers.kernel;

import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Where a backward pass puts the gradients of the weights.
 *
 * @param adding the keys whose arrays hold a gradient to be added to; the others are overwritten
 */
public record Gradients(Map<String, INDArray> arrays, Set<String> adding) {
  /** Contributes a matrix product. */
  void product(String key, INDArray left, INDArray right) {
    Matrices.multiply(1, left, right, beta(key), get(key));
  }

  /** Contributes the sum of a matrix's rows. */
  void sumOfRows(String key, INDArray matrix) {
    INDArray ones = Nd4j.ones(matrix.dataType(), 1, matrix.rows());
    Matrices.multiply(1, ones, matrix, beta(key), get(key).reshape(1, matrix.columns()));
  }

  /** Returns an array for a contribution that touches only some elements to be added to. */
  INDArray toAddTo(String key) {
    return adding.contains(key) ? get(key) : get(key).assign(0);
  }

  private double beta(String key) {
    return adding.contains(key) ? 1 : 0;
  }

  private INDArray get(String key) {
    return Objects.requireNonNull(arrays.get(key), key);
  }
}
