package org.dl4jdist.parallel.network;

import java.util.List;
import java.util.Map;
import org.deeplearning4j.optimize.api.TrainingListener;

/** Tells some of the user's listeners what training does, in the order in which DL4J would. */
public interface Listeners {
  /** Adds listeners. */
  default void add(List<TrainingListener> more) {}

  /** Returns whether there is nobody to tell. */
  boolean isEmpty();

  /** Returns whether one of them looks at the gradients, which must then be summed first. */
  default boolean readGradients() {
    return false;
  }

  /**
   * Refuses the listeners that are known to need what is sharded.
   *
   * @throws IllegalStateException naming the first
   */
  default void requireUsable(Network.Sharded sharded) {}

  /** An epoch is about to start. */
  default void epochStarted() {}

  /**
   * A step is about to start.
   *
   * @param examples how many it has over all ranks
   * @param known the whole batch if this rank has it, and else its share
   */
  default void stepStarted(long examples, Batch known, long inputMillis) {}

  /** This rank's first micro-batch has gone forward, and left these edges. */
  default void forwardDone(Map<String, Activation> edges) {}

  /** Backward has ended, and the score is set. */
  default void backwardDone() {}

  /** The parameters have been updated. */
  default void iterationDone() {}

  /** An epoch has ended, but is not counted yet. */
  default void epochEnded() {}

  /** Returns whether one of them answered the end of the epoch by asking for no more. */
  default boolean wantsToStop() {
    return false;
  }
}
