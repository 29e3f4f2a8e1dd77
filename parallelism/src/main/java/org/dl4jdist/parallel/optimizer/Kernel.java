package org.dl4jdist.parallel.optimizer;

/** The element-wise work of a step on one part: everything from scaling to subtracting. */
interface Kernel {
  /**
   * Updates the part's values and state.
   *
   * @param scaling what to do to the summed gradient first
   * @param keepUpdate whether the gradient's memory must end up with what was subtracted
   */
  void apply(Update update, Scaling scaling, boolean keepUpdate);
}
