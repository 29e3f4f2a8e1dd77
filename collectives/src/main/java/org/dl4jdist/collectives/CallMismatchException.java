package org.dl4jdist.collectives;

/** The ranks made calls that disagree. The message says what each of them passed. */
public final class CallMismatchException extends DistributedException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception with the given report. */
  public CallMismatchException(String message) {
    super(message);
  }
}
