package org.dl4jdist.parallel.step;

import java.util.function.Supplier;

/** A collective in the background, which shows in the trace. */
public final class Transfer {
  private final String name;
  private final Spans spans;
  private final long started;
  private final Runnable waiting;

  /**
   * Starts a collective.
   *
   * @param collective starts it, and returns the wait for its end
   */
  public Transfer(String name, Spans spans, Supplier<Runnable> collective) {
    this.name = name;
    this.spans = spans;
    started = spans.start();
    waiting = collective.get();
  }

  /** Waits for its end. Call this once. */
  public void await() {
    long now = spans.start();
    waiting.run();
    spans.end(Spans.Kind.WAIT, name, Spans.WHOLE_STEP, now);
    spans.end(Spans.Kind.COMMUNICATION, name, Spans.WHOLE_STEP, started);
  }
}
