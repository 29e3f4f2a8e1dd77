package org.dl4jdist.layers.kernel;

import java.util.Map;
import java.util.Objects;
import org.nd4j.linalg.api.ndarray.INDArray;

/** This rank's parts of a kernel's parameters, by key. */
public record Weights(Map<String, INDArray> arrays) {
  INDArray get(String key) {
    return Objects.requireNonNull(arrays.get(key), key);
  }

  /** Returns a vector as a matrix of one row. */
  INDArray row(String key) {
    INDArray vector = get(key);
    return Matrices.reshape(vector, 1, vector.length());
  }
}
