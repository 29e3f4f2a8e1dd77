package org.dl4jdist.collectives.wire;

/** Thrown for bytes that are cut short, malformed or past a limit. */
public final class WireFormatException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  /** Creates an exception that says what is wrong with the bytes. */
  public WireFormatException(String message) {
    super(message);
  }
}
