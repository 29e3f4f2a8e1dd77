package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.SocketTimeoutException;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** The words for failures, and their form on the wire: a kind, a rank and text, never an object. */
final class Failures {
  private static final int MAX_TEXT = 1 << 18;

  private enum Kind {
    RANK_FAILED,
    TIMEOUT,
    MISMATCH,
    OTHER
  }

  /** Stands for an exception of another process; its message is that one's stack trace. */
  private static final class RemoteCause extends RuntimeException {
    private static final long serialVersionUID = 1L;

    RemoteCause(String trace) {
      super(trace, null, false, false);
    }

    @Override
    @SuppressWarnings("OverrideThrowableToString") // The trace names its own class.
    public String toString() {
      return String.valueOf(getMessage());
    }
  }

  private Failures() {}

  static DistributedException thrownBy(Peer rank, Throwable cause) {
    return cause instanceof DistributedException known
        ? known
        : new RankFailedException(rank.rank(), rank + " failed: " + cause, cause);
  }

  /** The failure of a rank whose link ended before it said that it was leaving. */
  static RankFailedException vanished(int rank, Object who, IOException cause) {
    String what =
        cause instanceof SocketTimeoutException
            ? " has sent no heartbeat for "
                + cause.getMessage()
                + ": it is frozen, or cut off from the network. If it is only slow, raise"
                + " DL4J_DIST_TIMEOUT"
            : " died: its connection ended without a word ("
                + cause.getMessage()
                + "). It was killed, perhaps for lack of memory, or it crashed: see its output";
    return new RankFailedException(rank, who + what, null);
  }

  static Encoder frame(DistributedException failure) {
    Kind kind = Kind.OTHER;
    int rank = -1;
    if (failure instanceof RankFailedException failed) {
      kind = Kind.RANK_FAILED;
      rank = failed.rank();
    } else if (failure instanceof CollectiveTimeoutException) {
      kind = Kind.TIMEOUT;
    } else if (failure instanceof CallMismatchException) {
      kind = Kind.MISMATCH;
    }
    var trace = new StringWriter();
    if (failure.getCause() != null) {
      failure.getCause().printStackTrace(new PrintWriter(trace));
    }
    return Op.ABORT
        .frame()
        .putEnum(kind)
        .putInt(rank)
        .putString(cut(String.valueOf(failure.getMessage())))
        .putString(cut(trace.toString().strip()));
  }

  static DistributedException read(Decoder in) {
    Kind kind = in.getEnum(Kind.class);
    int rank = in.getInt();
    String message = in.getString();
    String trace = in.getString();
    RemoteCause cause = trace.isEmpty() ? null : new RemoteCause(trace);
    return switch (kind) {
      case RANK_FAILED -> new RankFailedException(rank, message, cause);
      case TIMEOUT -> new CollectiveTimeoutException(message);
      case MISMATCH -> new CallMismatchException(message);
      case OTHER -> new DistributedException(message, cause);
    };
  }

  private static String cut(String text) {
    return text.length() > MAX_TEXT ? text.substring(0, MAX_TEXT) + "..." : text;
  }
}
