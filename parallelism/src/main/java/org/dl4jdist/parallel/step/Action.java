package org.dl4jdist.parallel.step;

import java.util.ArrayList;
import java.util.List;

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

  /** Returns the actions for a model in one stage: each micro-batch forward, then backward. */
  public static List<Action> oneAtATime(int microBatches) {
    List<Action> actions = new ArrayList<>();
    for (int micro = 0; micro < microBatches; micro++) {
      actions.add(forward(0, micro));
      actions.add(backward(0, micro));
    }
    return List.copyOf(actions);
  }
}
