package org.dl4jdist.collectives;

import org.jspecify.annotations.Nullable;

/** A rank threw, died, froze or left while the others still needed it. */
public final class RankFailedException extends DistributedException {
  private static final long serialVersionUID = 1L;

  private final int rank;

  /** Creates an exception that blames the given rank of the world. */
  public RankFailedException(int rank, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.rank = rank;
  }

  /** Returns the number, in the world, of the rank that failed first. */
  public int rank() {
    return rank;
  }
}
