package org.dl4jdist.parallel.network;

import org.deeplearning4j.nn.api.MaskState;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What flows forward along an edge. Several units may read it, so none may change it.
 *
 * @param mask which examples or time steps are live, or null if all are
 * @param maskState whether later layers still have to apply the mask
 */
public record Activation(INDArray values, @Nullable INDArray mask, @Nullable MaskState maskState) {
  /** Returns values with no mask. */
  public static Activation of(INDArray values) {
    return new Activation(values, null, null);
  }

  /** Returns values under a mask in the form in which DL4J passes it on. */
  static Activation masked(INDArray values, @Nullable Pair<INDArray, MaskState> mask) {
    return mask == null ? of(values) : new Activation(values, mask.getFirst(), mask.getSecond());
  }

  /** Returns other values under the same mask. */
  public Activation with(INDArray newValues) {
    return new Activation(newValues, mask, maskState);
  }
}
