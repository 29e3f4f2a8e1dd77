package org.dl4jdist.math;

import java.util.List;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.api.ndarray.INDArray;

/** DL4J's activation functions, forward and backward. */
public final class Activations {
  private static final IActivation RELU = new ActivationReLU();

  /** Two multiplications by this make any positive float at least 1. */
  private static final float HUGE = 0x1p100f;

  private Activations() {}

  /**
   * Applies an activation, and leaves in {@code sums} what {@link #backward} needs: the sums; or,
   * with no copy, the result of a ReLU, whose slope shows there too.
   */
  public static INDArray forward(IActivation function, INDArray sums, boolean training) {
    if (isRelu(function) && Sweep.takesElements(sums)) {
      Sweep.run(1, List.of(sums), List.of(sums), (tiles, count) -> rectify(tiles[0], count));
      return sums;
    }
    boolean inPlace = !training || isRelu(function) || function instanceof ActivationIdentity;
    return function.getActivation(inPlace ? sums : sums.dup(sums.ordering()), training);
  }

  /** Returns the gradient of the sums, which it may overwrite, given that of the result. */
  public static INDArray backward(IActivation function, INDArray sums, INDArray gradient) {
    if (!isRelu(function) || !Sweep.takesElements(sums, gradient)) {
      return function.backprop(sums, gradient).getFirst();
    }
    INDArray result = Sweep.like(sums);
    Sweep.run(
        1,
        List.of(sums, gradient),
        List.of(result),
        (tiles, count) -> gate(tiles[0], tiles[1], count));
    return result;
  }

  private static boolean isRelu(IActivation function) {
    return function.getClass() == ActivationReLU.class && RELU.equals(function);
  }

  private static void rectify(float[] values, int count) {
    for (int i = 0; i < count; i++) {
      values[i] = Math.max(values[i], 0);
    }
  }

  /** Makes the slope of 0 or 1 by arithmetic: a comparison would be a branch for each element. */
  private static void gate(float[] values, float[] gradient, int count) {
    for (int i = 0; i < count; i++) {
      values[i] = Math.min(Math.max(values[i], 0) * HUGE * HUGE, 1) * gradient[i];
    }
  }
}
