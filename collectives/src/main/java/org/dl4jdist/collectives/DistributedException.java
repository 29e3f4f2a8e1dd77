package org.dl4jdist.collectives;

import org.jspecify.annotations.Nullable;

/** The ranks cannot go on together. The message says what happened, and on which rank. */
public class DistributedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception with no cause. */
  public DistributedException(String message) {
    super(message);
  }

  /** Creates an exception with a cause. */
  public DistributedException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
