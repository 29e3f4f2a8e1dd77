package org.dl4jdist.parallel.step;

/**
 * One micro-batch going through one stage, forward or backward. Each forward action of a training
 * step has a backward one somewhere after it.
 *
 * @param stage an index into {@link Layout#stages}
 */
public record Action(Direction direction, int stage, int micro) {
  /** Which way a micro-batch goes. */
  public enum Direction {
    FORWARD,
    BACKWARD
  }

  /** Returns a forward action. */
  public static Action forward(int stage, int micro) {
    return new Action(Direction.FORWARD, stage, micro);
  }

  /** Returns a backward action. */
  public static Action backward(int stage, int micro) {
    return new Action(Direction.BACKWARD, stage, micro);
  }
}
