package org.dl4jdist.parallel.network;

import java.util.List;
import java.util.Map;
import org.deeplearning4j.optimize.api.TrainingListener;

/** Tells some of the user's listeners what training does, in the order in which DL4J would. */
public interface Listeners {
  /** Adds listeners. */
  void add(List<TrainingListener> more);

  /** Returns whether there is nobody to tell. */
  boolean isEmpty();

  /** Returns whether one of them looks at the gradients, which must then be summed first. */
  boolean readGradients();

  /**
   * Refuses the listeners that are known to need what is sharded.
   *
   * @throws IllegalStateException naming the first
   */
  void requireUsable(Network.Sharded sharded);

  /** An epoch is about to start. */
  void epochStarted();

  /**
   * A step is about to start.
   *
   * @param examples how many it has over all ranks
   * @param known the whole batch if this rank has it, and else its share
   */
  void stepStarted(long examples, Batch known, long inputMillis);

  /** This rank's first micro-batch has gone forward, and left these edges. */
  void forwardDone(Map<String, Activation> edges);

  /** Backward has ended, and the score is set. */
  void backwardDone();

  /** The parameters have been updated. */
  void iterationDone();

  /** An epoch has ended, but is not counted yet. */
  void epochEnded();
}
