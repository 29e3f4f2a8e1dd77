package org.dl4jdist.collectives.transport;

import java.io.IOException;

/** Says why a transport cannot join two ranks, so that the next best is tried. */
public final class DeclinedException extends IOException {
  private static final long serialVersionUID = 1L;

  private final boolean surprising;

  /**
   * Creates the exception.
   *
   * @param reason a clause for the log, such as "rank 3 is on another machine"
   * @param surprising whether the user should be warned, because the transport ought to have worked
   */
  public DeclinedException(String reason, boolean surprising) {
    super(reason);
    this.surprising = surprising;
  }

  /** Returns whether the user should be warned. */
  public boolean surprising() {
    return surprising;
  }
}
