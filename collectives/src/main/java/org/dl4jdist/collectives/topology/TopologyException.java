package org.dl4jdist.collectives.topology;

/** A topology cannot be read. The message names the source and, where there is one, the line. */
public final class TopologyException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  TopologyException(String message) {
    super(message);
  }

  TopologyException(String message, Throwable cause) {
    super(message, cause);
  }

  /** Returns a complaint about a line, counted from 1; 0 if the element came from no text. */
  static TopologyException at(int line, String problem) {
    return new TopologyException(line > 0 ? "line " + line + ": " + problem : problem);
  }
}
