package org.dl4jdist.parallel.step;

import java.util.List;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.optimizer.Update;
import org.dl4jdist.parallel.shard.Holding;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Where parameters and gradients live, how gradients are summed over the data ranks, and who
 * updates what. Plain data parallelism and ZeRO are its implementations.
 *
 * <p>A training step calls {@link #begin}, then {@link #acquire} and {@link #release} around each
 * visit, then {@link #update} and {@link #constrain}. Inference stops after the visits. Only one
 * visit is acquired at a time. All of it is called outside any workspace.
 */
public interface Weights extends AutoCloseable {
  /**
   * Announces the visits that follow, in order, so that parameters can be fetched ahead. A rank
   * gets the same list object for every training step, and another for every inference.
   *
   * @param examples over all ranks and micro-batches
   */
  void begin(List<Visit> visits, long examples);

  /**
   * Binds the unit's parameters, and its gradients if the visit writes them.
   *
   * @return whether the bound gradients hold a partial sum that backward must add to
   */
  boolean acquire(Visit visit);

  /** Says, during a unit's last visit, that one slot's gradient is complete. Not all units do. */
  default void finished(Unit unit, Slot slot) {}

  /** Says that the visit is over. After a unit's last one, its gradient can be sent. */
  void release(Visit visit);

  /**
   * Waits until the network's own gradients hold the sums, if it has any, and makes the coming
   * update leave there what it subtracts, as DL4J does. This is for listeners, and is not a
   * collective.
   */
  default void exposeGradients() {}

  /**
   * Finishes the sums and updates the parameters.
   *
   * @return false, on every rank, if the step was skipped because its gradient is not finite
   */
  boolean update(Update update);

  /** Applies the layers' constraints. */
  void constrain();

  /**
   * Returns what this rank keeps. Each element of the model is primary on exactly one rank of the
   * world. The list may be another after {@code setLearningRate}.
   */
  List<Holding> holdings();

  /** Says that values were written into the holdings on all ranks, as by a checkpoint. */
  default void holdingsChanged() {}

  /** Returns the vectors that must be equal on all data ranks, for a check that they still are. */
  List<INDArray> replicated();

  /** Returns which state no longer is in the user's network. */
  Network.Sharded sharded();

  /** Gives back the memory. The groups are the mesh's to close. */
  @Override
  void close();
}
