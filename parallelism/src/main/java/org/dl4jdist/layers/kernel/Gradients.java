package org.dl4jdist.layers.kernel;

import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.dl4jdist.math.Matrix;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Where a backward pass puts the gradients of the weights.
 *
 * @param adding the keys whose arrays hold a gradient to be added to; the others are overwritten
 */
public record Gradients(Map<String, INDArray> arrays, Set<String> adding) {
  /** Contributes the product of the transpose of {@code left} and {@code right}. */
  void product(String key, INDArray left, INDArray right) {
    Matrix.of(get(key)).setProduct(1, Matrix.of(left).transpose(), Matrix.of(right), beta(key));
  }

  /** Contributes the sum of a matrix's rows. */
  void sumOfRows(String key, INDArray matrix) {
    INDArray ones = Nd4j.ones(matrix.dataType(), 1, matrix.rows());
    Matrix.of(Matrices.reshape(get(key), 1, matrix.columns()))
        .setProduct(1, Matrix.of(ones), Matrix.of(matrix), beta(key));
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
