package org.dl4jdist.launch;

import java.util.Map;

/**
 * Why a child ended badly.
 *
 * @param status the exit status to pass on
 * @param report a sentence, and the stack trace if there is one
 */
public record Failure(Kind kind, int status, String report) {
  private static final int SIGNALLED = 128;
  private static final int LAST_SIGNAL = 64;

  private static final String CRASH = "The JVM crashed: see its hs_err_pid file.";
  private static final Map<Integer, String> SIGNALS =
      Map.of(
          1,
          "SIGHUP.",
          2,
          "SIGINT.",
          6,
          "SIGABRT. " + CRASH,
          9,
          "SIGKILL. If nobody killed it, the machine probably ran out of memory: check dmesg,"
              + " then try fewer ranks, a smaller batch or zero=3.",
          11,
          "SIGSEGV. " + CRASH,
          15,
          "SIGTERM.");

  /** One failure brings on others. The earlier its kind here, the likelier it is the first. */
  public enum Kind {
    /** The program could not be started, and another attempt would fare no better. */
    BAD_INPUT,
    /** A signal ended the process, or its host was lost. */
    KILLED,
    /** The rank threw an exception of its own. */
    THREW,
    /** The rank exited with a status other than 0. */
    EXITED,
    /** The rank threw because another rank had failed. */
    ECHO,
    /** The rank was asked to end, did not, and was killed. */
    OVERDUE
  }

  static Failure badInput(String report) {
    return new Failure(Kind.BAD_INPUT, 2, report);
  }

  /** Explains the status of a process that left no other word. */
  static Failure ofStatus(String who, int status) {
    int signal = status - SIGNALLED;
    if (signal < 1 || signal > LAST_SIGNAL) {
      return new Failure(Kind.EXITED, status, who + " exited with status " + status + ".");
    }
    String name = SIGNALS.getOrDefault(signal, "signal " + signal + ".");
    return new Failure(Kind.KILLED, status, who + " was killed by " + name);
  }

  /** Returns one line, which {@link #decode} reads. */
  String encode() {
    return kind + " " + status + " " + report.replace("\r", "").replace('\n', '\0');
  }

  static Failure decode(String line) {
    String[] fields = line.split(" ", 3);
    if (fields.length != 3) {
      throw new IllegalArgumentException("a failure's report was cut short");
    }
    return new Failure(
        Kind.valueOf(fields[0]),
        Integer.parseInt(fields[1]),
        fields[2].replace('\0', '\n').strip());
  }
}
