package org.dl4jdist.layers.kernel;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A differentiable function of an array and some weights. It has no state, so any number of passes
 * may be in flight. It changes no array that it is given, and allocates in ND4J's current
 * workspace.
 */
public interface Kernel {
  /** Returns the parameters that it reads, in the order in which they are stored. */
  default List<Weight> weights() {
    return List.of();
  }

  /** Computes the function. */
  Result forward(INDArray input, Weights weights, Context context);

  /** A forward pass's output, and the way back. */
  record Result(INDArray output, Backward backward) {}

  /** The backward pass of one forward pass. It runs at most once, and holds no weights. */
  @FunctionalInterface
  interface Backward {
    /**
     * Writes the weights' gradients, and returns that of the input.
     *
     * @param toInput if false, nobody reads the result, which may be any array
     */
    INDArray run(INDArray gradient, Weights weights, Gradients gradients, boolean toInput);
  }
}
