package org.dl4jdist.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Communicator;

/**
 * Runs a phase of a save or a load on all ranks and agrees on how it went. Trouble with files on
 * one rank is an {@link IOException} on all, and leaves the group fit for the next call.
 */
record Ranks(Communicator communicator) {
  private static final char SUCCEEDED = '+';
  private static final char FAILED = '-';

  /** One rank's work in a phase, and what it tells the others. */
  @FunctionalInterface
  interface Phase {
    String run() throws IOException;
  }

  int rank() {
    return communicator.rank();
  }

  /** Every rank's result. A slow disk is waited for as long as its rank lives. */
  List<String> onEach(Phase phase) throws IOException {
    Exception failure = null;
    String outcome;
    try {
      outcome = SUCCEEDED + phase.run();
    } catch (IOException | RuntimeException e) {
      failure = e;
      outcome = FAILED + describe(e);
    }
    List<String> results = new ArrayList<>();
    for (byte[] bytes : ByteCollectives.allGatherPatiently(communicator, outcome.getBytes(UTF_8))) {
      String text = new String(bytes, UTF_8);
      if (text.charAt(0) == FAILED) {
        throw new IOException("On rank " + results.size() + ": " + text.substring(1), failure);
      }
      results.add(text.substring(1));
    }
    return results;
  }

  /** Rank 0's result. */
  String onFirst(Phase phase) throws IOException {
    return onEach(() -> rank() == 0 ? phase.run() : "").get(0);
  }

  static String describe(Exception e) {
    // The message of a FileSystemException is often just the path; its class says the rest.
    boolean plain = e instanceof IOException && !(e instanceof FileSystemException);
    return plain && e.getMessage() != null ? e.getMessage() : e.toString();
  }
}
