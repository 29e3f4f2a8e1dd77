package org.dl4jdist.parallel.step;

/** The points at which training can be saved. All ranks reach them together, between two steps. */
public interface Saves {
  /** Saves nothing. */
  Saves NONE = new Saves() {};

  /**
   * Follows a batch's opening exchange, before any of the batch is trained on.
   *
   * @param save whether any rank has called {@link Progress#requestSave}
   * @param terminate whether any rank has called {@link Progress#requestTermination}
   */
  default void beforeBatch(boolean save, boolean terminate) {}

  /** Follows a batch, once it has been counted. */
  default void afterBatch() {}

  /** Follows an epoch, once it has been counted. */
  default void afterEpoch() {}

  /** Ends a {@code fit} of an iterator. */
  default void afterFit() {}
}
