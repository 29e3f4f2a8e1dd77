package org.dl4jdist.collectives.rendezvous;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Waits for something that gives no signal: quickly at first, then ten times a second. */
public final class Polling {
  private static final long FIRST_PAUSE_NANOS = 1_000_000;
  private static final long LONGEST_PAUSE_NANOS = 100_000_000;

  private Polling() {}

  /** One look. */
  @FunctionalInterface
  public interface Attempt<T> {
    /** Returns the result, or nothing if it is worth looking again. */
    Optional<T> run() throws IOException;
  }

  /** Looks at least once, and until there is a result or {@code wait} has passed. */
  public static <T> Optional<T> until(Duration wait, Attempt<T> attempt) throws IOException {
    long deadline = System.nanoTime() + wait.toNanos();
    for (long pause = FIRST_PAUSE_NANOS; ; pause = Math.min(pause * 3 / 2, LONGEST_PAUSE_NANOS)) {
      Optional<T> result = attempt.run();
      long left = deadline - System.nanoTime();
      if (result.isPresent() || left <= 0) {
        return result;
      }
      try {
        TimeUnit.NANOSECONDS.sleep(Math.min(pause, left));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("the thread was interrupted");
      }
    }
  }
}
