package org.dl4jdist.parallel.step;

/** Hears how a rank spends its time, for a trace. It is called on the training thread. */
public interface Spans {
  /** Records nothing, and does not read the clock. */
  Spans OFF =
      new Spans() {
        @Override
        public long start() {
          return 0;
        }

        @Override
        public void end(Kind kind, String name, int micro, long start) {}
      };

  /** The value of {@code micro} for a span that belongs to the whole step. */
  int WHOLE_STEP = -1;

  /** What a rank was doing. */
  enum Kind {
    /** Reading a batch, and the exchange that opens a step. */
    INPUT,
    FORWARD,
    BACKWARD,
    UPDATE,
    /** A collective in the background, from its start until it was seen to have ended. */
    COMMUNICATION,
    /** Waiting for another rank. */
    WAIT
  }

  /** Passes spans on to a recorder that may be chosen after the step is built. */
  final class Switch implements Spans {
    private Spans recorder = OFF;

    /** Sends later spans to a recorder, or to {@link #OFF}. */
    public void to(Spans newRecorder) {
      recorder = newRecorder;
    }

    @Override
    public long start() {
      return recorder.start();
    }

    @Override
    public void end(Kind kind, String name, int micro, long start) {
      recorder.end(kind, name, micro, start);
    }
  }

  /** Returns the time at which a span starts. */
  default long start() {
    return System.nanoTime();
  }

  /** Records a span that ends now. */
  void end(Kind kind, String name, int micro, long start);
}
