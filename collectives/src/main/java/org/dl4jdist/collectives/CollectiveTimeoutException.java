package org.dl4jdist.collectives;

/** Some ranks did not arrive within the timeout. The message lists them. */
public final class CollectiveTimeoutException extends DistributedException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception with the given report. */
  public CollectiveTimeoutException(String message) {
    super(message);
  }
}
