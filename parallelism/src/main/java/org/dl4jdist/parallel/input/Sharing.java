package org.dl4jdist.parallel.input;

/** Who reads which examples. */
public enum Sharing {
  /** Every rank reads the same whole batch, and works on its share. */
  SAME,
  /** Rank 0 alone reads the batch, and sends each rank its share. */
  RANK_ZERO,
  /** Every data rank reads its own share. */
  LOCAL
}
