package org.dl4jdist.parallel.zero;

import java.util.function.Supplier;
import org.dl4jdist.parallel.data.GradientHook.Reduction;
import org.dl4jdist.parallel.step.Spans;

/** A collective in the background, which shows in the trace. */
record Transfer(String name, Reduction running, long started, Spans spans) {

  static Transfer start(String name, Spans spans, Supplier<Reduction> collective) {
    long now = spans.start();
    return new Transfer(name, collective.get(), now, spans);
  }

  void await() {
    long now = spans.start();
    running.await();
    spans.end(Spans.Kind.WAIT, name, Spans.WHOLE_STEP, now);
    spans.end(Spans.Kind.COMMUNICATION, name, Spans.WHOLE_STEP, started);
  }
}
