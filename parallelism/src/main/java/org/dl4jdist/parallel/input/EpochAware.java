package org.dl4jdist.parallel.input;

/**
 * An iterator whose order depends on the epoch, so that a resumed run reads what an unbroken one
 * does.
 */
public interface EpochAware {
  /** Goes to the start of an epoch. */
  void startEpoch(int epoch);
}
