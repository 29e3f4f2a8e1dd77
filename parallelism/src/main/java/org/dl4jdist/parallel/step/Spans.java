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
    /** The exchange among all ranks that opens a training step, with the read inside it. */
    OPENING,
    /** Reading a batch. */
    INPUT,
    FORWARD,
    BACKWARD,
    UPDATE,
    /** A collective in the background, from its start until it was seen to have ended. */
    COMMUNICATION,
    /** Waiting for another rank. */
    WAIT,
    /** Waiting for another pipeline stage. */
    BUBBLE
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

    @Override
    public void batchDone(long examples, double score) {
      recorder.batchDone(examples, score);
    }

    @Override
    public void fitDone() {
      recorder.fitDone();
    }
  }

  /** Returns the time at which a span starts. */
  default long start() {
    return System.nanoTime();
  }

  /** Records a span that ends now. */
  void end(Kind kind, String name, int micro, long start);

  /** Hears that all ranks have trained on a batch. It may call collectives. */
  default void batchDone(long examples, double score) {}

  /** Hears that a call of {@code fit} is returning on all ranks. It may call collectives. */
  default void fitDone() {}
}
