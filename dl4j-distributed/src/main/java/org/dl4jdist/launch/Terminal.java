package org.dl4jdist.launch;

import java.io.PrintStream;

/**
 * Where a job's output goes.
 *
 * @param inherited whether these are this process's own streams, which rank 0 then gets as they
 *     are, standard input included, so that it can tell a terminal from a file
 */
public record Terminal(PrintStream out, PrintStream err, boolean inherited) {
  /** Returns this process's own streams. */
  public static Terminal ofProcess() {
    return new Terminal(System.out, System.err, true);
  }

  void say(String message) {
    err.println("dl4j-dist: " + message);
  }
}
