package org.dl4jdist.collectives.engine;

import java.util.concurrent.TimeUnit;

/**
 * Decides how long to poll before sleeping. Polling pays only while the peer is running on another
 * core, so the time allowed halves whenever it was spent in vain and doubles when it was not. Now
 * and then the full time is tried again, or two ranks that have both begun to sleep would never
 * find out that they need not.
 */
final class Spin {
  private static final long MOST_NANOS = TimeUnit.MICROSECONDS.toNanos(256);
  private static final long LEAST_NANOS = TimeUnit.MICROSECONDS.toNanos(2);
  private static final int FAILURES_BETWEEN_TRIALS = 32;

  /** Most waits end sooner than this many polls, and are spared the cost of the clock. */
  private static final int POLLS_PER_READING = 16;

  private final boolean allowed;
  private long budgetNanos = MOST_NANOS;
  private long allowanceNanos;
  private int failures;
  private int polls;
  private boolean timing;
  private boolean givenUp;
  private long since;

  /** Takes whether to spin at all, which is pointless when ranks outnumber cores. */
  Spin(boolean allowed) {
    this.allowed = allowed;
  }

  /** Notes that nothing moved, and returns whether to poll again instead of sleeping. */
  boolean again() {
    if (givenUp) {
      return false;
    }
    if (allowed && ++polls % POLLS_PER_READING != 0) {
      Thread.onSpinWait();
      return true;
    }
    long now = System.nanoTime();
    if (!timing) {
      timing = true;
      since = now;
      allowanceNanos = failures >= FAILURES_BETWEEN_TRIALS ? MOST_NANOS : budgetNanos;
    }
    givenUp = !allowed || now - since >= allowanceNanos;
    if (givenUp) {
      failures = allowanceNanos == MOST_NANOS ? 1 : failures + 1;
      budgetNanos = Math.max(LEAST_NANOS, budgetNanos / 2);
    }
    return !givenUp;
  }

  /** Notes that the wait is over, and returns how long it took; zero if it was very short. */
  long end() {
    polls = 0;
    if (!timing) {
      return 0;
    }
    if (!givenUp) {
      budgetNanos = Math.min(MOST_NANOS, 2 * allowanceNanos);
      failures = 0;
    }
    timing = false;
    givenUp = false;
    return System.nanoTime() - since;
  }
}
