package org.dl4jdist.layers.kernel;

import org.dl4jdist.math.Gelu;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Kernels with no weights that treat each row on its own. */
final class Pointwise {
  /** Zeroes the rows that are not live, and their gradients. */
  static final Kernel MASK =
      (input, weights, context) ->
          new Kernel.Result(
              masked(input, context),
              (gradient, bound, gradients, toInput) -> masked(gradient, context));

  /**
   * Masks the values but not the gradient, as DL4J's layers do before their activation. That shows
   * only with masks other than 0 and 1.
   */
  static final Kernel MASK_VALUES =
      (input, weights, context) ->
          new Kernel.Result(
              masked(input, context), (gradient, bound, gradients, toInput) -> gradient);

  static final Kernel GELU =
      (input, weights, context) -> {
        Gelu gelu = Gelu.of(input);
        return new Kernel.Result(
            gelu.value(),
            (gradient, bound, gradients, toInput) -> gelu.slope().get().muli(gradient));
      };

  private Pointwise() {}

  /** Returns the kernel of one of DL4J's activations. */
  static Kernel activation(IActivation function) {
    if (function instanceof ActivationIdentity) {
      return Chain.IDENTITY;
    }
    return (input, weights, context) ->
        new Kernel.Result(
            // An activation overwrites what it is given, in both directions.
            Matrices.packed(function.getActivation(input.dup('c'), context.training())),
            (gradient, bound, gradients, toInput) ->
                Matrices.packed(function.backprop(input.dup('c'), gradient).getFirst()));
  }

  static INDArray masked(INDArray rows, Context context) {
    INDArray mask = context.mask();
    if (mask == null) {
      return rows;
    }
    return mask.columns() == 1 ? rows.dup('c').muliColumnVector(mask) : rows.mul(mask);
  }
}
