package org.dl4jdist.group;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.group.ProcessGroup.Task;
import org.jspecify.annotations.Nullable;

/**
 * Code that only some ranks run. A collective called from it could never end, so it is refused. One
 * instance serves a rank's world and all groups split from it.
 */
final class SoloWork {
  private final ThreadLocal<@Nullable String> running = new ThreadLocal<>();

  /** Throws if the calling thread is inside such code. */
  void refuseCollective(int rank) {
    String what = running.get();
    if (what != null) {
      throw new IllegalStateException(
          "Rank "
              + rank
              + " called a collective from "
              + what
              + ", which the other ranks do not run, so it could never end. Move the call to code"
              + " that every rank runs.");
    }
  }

  void run(String what, Runnable code) {
    String outer = running.get();
    running.set(what);
    try {
      code.run();
    } finally {
      running.set(outer);
    }
  }

  /**
   * Runs the task on the ranks whose turn it is. All ranks wait for them, as long as they live, and
   * throw if any task did; the group stays usable.
   */
  void takeTurn(Communicator communicator, int worldRank, boolean mine, String what, Task task) {
    Throwable failure = mine ? attempt(what, task) : null;
    String report = failure == null ? "" : worldRank + " " + stackTrace(failure);
    List<byte[]> reports =
        ByteCollectives.allGatherPatiently(communicator, report.getBytes(StandardCharsets.UTF_8));
    if (failure instanceof Error error) {
      throw error;
    }
    if (failure != null) {
      throw (RuntimeException) failure;
    }
    for (byte[] bytes : reports) {
      if (bytes.length > 0) {
        String[] rankAndTrace = new String(bytes, StandardCharsets.UTF_8).split(" ", 2);
        int rank = Integer.parseInt(rankAndTrace[0]);
        throw new RankFailedException(
            rank, "Rank " + rank + " failed in " + what + ": " + rankAndTrace[1].strip(), null);
      }
    }
  }

  private @Nullable Throwable attempt(String what, Task task) {
    try {
      run(
          what,
          () -> {
            try {
              task.run();
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          });
      return null;
    } catch (RuntimeException | Error failure) {
      return failure;
    }
  }

  private static String stackTrace(Throwable failure) {
    StringWriter text = new StringWriter();
    failure.printStackTrace(new PrintWriter(text));
    return text.toString();
  }
}
