package org.dl4jdist.parallel.network;

import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What one forward pass of a unit has saved for its backward pass. A unit may have many at once,
 * one for each micro-batch in flight, and may have been bound to other arrays in between: a tape
 * must not hold on to parameters.
 */
public interface Tape {
  /** Returns the unit's result; null in an empty pass, and from a loss in training. */
  @Nullable Activation output();

  /**
   * Puts the parameters' gradient, summed over the examples, into the unit's bound array.
   *
   * @param gradient of the output; null where that is. The tape may overwrite it.
   * @return the gradient of each input, which the caller may overwrite; it may be empty if {@link
   *     Request#toInputs} is false
   */
  List<INDArray> backward(@Nullable INDArray gradient, Request request);

  /**
   * Returns, after {@link #backward}, this micro-batch's part of the score. The parts of all shares
   * and micro-batches add up to DL4J's score without regularization. Tensor peers all return it.
   */
  default double loss() {
    return 0;
  }

  /** Says that the tape is no longer needed, whether or not backward ran. */
  default void discard() {}

  /**
   * What a backward pass has to do.
   *
   * @param accumulate whether to add to the bound gradients, or overwrite all of them
   * @param toInputs whether anybody will read the inputs' gradients
   * @param finished may be told of each slot as its gradient is done, so that it can leave early
   */
  record Request(boolean accumulate, boolean toInputs, Consumer<Slot> finished) {
    /** Creates a request that nobody watches. */
    public Request(boolean accumulate, boolean toInputs) {
      this(accumulate, toInputs, slot -> {});
    }
  }
}
