package org.dl4jdist.parallel.input;

/**
 * An iterator whose order depends on the epoch, so that a resumed run reads what an unbroken one
 * does.
 */
public interface EpochAware {
  /** Goes to an epoch, and past the batches of it that are done. */
  void startEpoch(int epoch, long batchesDone);

  /** Returns whether each batch is only this rank's share of a larger one. */
  default boolean isShare() {
    return false;
  }
}
