package org.dl4jdist.layers.kernel;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.indexing.NDArrayIndex;

/**
 * A parameter that a kernel reads, and which part of it.
 *
 * @param key its name within the layer
 * @param axes the part on each axis; at most one is not the whole axis
 */
public record Weight(String key, Role role, List<Range> axes) {
  /** What a parameter is for, which decides its first value and its regularization. */
  public enum Role {
    MATRIX,
    /** A matrix of which one row is read at a time, so its fan-in is 1. */
    TABLE,
    /** Another layer's table. */
    BORROWED,
    BIAS,
    GAIN,
    SHIFT
  }

  Weight(String key, Role role, Range... axes) {
    this(key, role, List.of(axes));
  }

  /** Returns the shape of this rank's part. */
  public long[] shape() {
    return axes.stream().mapToLong(Range::length).toArray();
  }

  /** Returns where this rank's part starts on each axis. */
  public long[] offsets() {
    return axes.stream().mapToLong(Range::from).toArray();
  }

  /** Returns the number of elements in this rank's part. */
  public long length() {
    return axes.stream().mapToLong(Range::length).reduce(1, Math::multiplyExact);
  }

  /** Returns views by key of weights that lie one after another, column-major as in DL4J. */
  public static Map<String, INDArray> views(List<Weight> weights, INDArray flat) {
    INDArray vector = flat.reshape(flat.length());
    Map<String, INDArray> views = new LinkedHashMap<>();
    long offset = 0;
    for (Weight weight : weights) {
      INDArray run = vector.get(NDArrayIndex.interval(offset, offset + weight.length()));
      views.put(weight.key, run.reshape('f', weight.shape()));
      offset += weight.length();
    }
    return views;
  }
}
