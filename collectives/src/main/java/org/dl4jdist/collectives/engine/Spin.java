package org.dl4jdist.collectives.engine;

import java.util.concurrent.TimeUnit;

/**
 * Decides how long to poll before sleeping. Where ranks outnumber cores, a rank gives its core to
 * another between polls, which costs far less than to sleep and be woken.
 *
 * <p>Polling pays only while the peers are in the same call, so the time allowed halves whenever it
 * was spent in vain and doubles when it was not. Now and then the full time is tried again, or two
 * ranks that have both begun to sleep would never find out that they need not.
 */
final class Spin {
  private static final long MOST_NANOS = TimeUnit.MICROSECONDS.toNanos(256);

  /** Longer, because the others take their turns meanwhile. */
  private static final long MOST_CROWDED_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  private static final long LEAST_NANOS = TimeUnit.MICROSECONDS.toNanos(2);
  private static final int FAILURES_BETWEEN_TRIALS = 32;

  /** Most waits end sooner than this many polls, and are spared the cost of the clock. */
  private static final int POLLS_PER_READING = 16;

  private final boolean crowded;
  private final long mostNanos;
  private long budgetNanos;
  private long allowanceNanos;
  private int failures;
  private int polls;
  private boolean timing;
  private boolean givenUp;
  private long since;

  /** Takes whether ranks outnumber cores. */
  Spin(boolean crowded) {
    this.crowded = crowded;
    mostNanos = crowded ? MOST_CROWDED_NANOS : MOST_NANOS;
    budgetNanos = mostNanos;
  }

  /** Notes that nothing moved, and returns whether to poll again instead of sleeping. */
  boolean again() {
    if (givenUp) {
      return false;
    }
    if (!crowded && ++polls % POLLS_PER_READING != 0) {
      Thread.onSpinWait();
      return true;
    }
    if (!timing) {
      timing = true;
      since = System.nanoTime();
      allowanceNanos = failures >= FAILURES_BETWEEN_TRIALS ? mostNanos : budgetNanos;
    }
    // A thread that computes keeps the core for milliseconds, where a sleeper would get it back.
    if (crowded && allowanceNanos > LEAST_NANOS) {
      giveWay();
    }
    givenUp = System.nanoTime() - since >= allowanceNanos;
    if (givenUp) {
      failures = allowanceNanos == mostNanos ? 1 : failures + 1;
      budgetNanos = Math.max(LEAST_NANOS, budgetNanos / 2);
    }
    return !givenUp;
  }

  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on what the scheduler makes of it.
  private static void giveWay() {
    Thread.yield();
  }

  /** Notes that the wait is over, and returns how long it took; zero if it was very short. */
  long end() {
    polls = 0;
    if (!timing) {
      return 0;
    }
    if (!givenUp) {
      budgetNanos = Math.min(mostNanos, 2 * allowanceNanos);
      failures = 0;
    }
    timing = false;
    givenUp = false;
    return System.nanoTime() - since;
  }
}
