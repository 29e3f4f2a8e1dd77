package org.dl4jdist.layers.kernel;

import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Kernels with no weights that treat each row on its own. */
final class Pointwise {
  /** GELU's tanh form is {@code x sigmoid(LINEAR x + CUBIC x^3)}. */
  private static final double LINEAR = 2 * Math.sqrt(2 / Math.PI);

  private static final double CUBIC = 0.044715 * LINEAR;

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
        INDArray gate = input.mul(input).muli(CUBIC).addi(LINEAR).muli(input);
        Transforms.sigmoid(gate, false);
        return new Kernel.Result(
            gate.mul(input),
            (gradient, bound, gradients, toInput) -> {
              INDArray slope = input.mul(input).muli(3 * CUBIC).addi(LINEAR).muli(input);
              return slope.muli(gate.rsub(1)).addi(1).muli(gate).muli(gradient);
            });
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
