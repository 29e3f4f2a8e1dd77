package org.dl4jdist.parallel.shard;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A set of ranks whose primary holdings add up to one whole model: for example {@code
 * world::allReduce}, with the first replica of every shard marked primary.
 */
@FunctionalInterface
public interface Peers {
  /** This rank alone, where every rank holds the whole model and all its holdings are primary. */
  Peers NONE = array -> {};

  /** Replaces the array with its sum over the ranks. */
  void sum(INDArray array);

  /**
   * Fills {@code whole} on every rank from the ranks' primary holdings. Collective.
   *
   * @param whole memory for all of one parameter
   * @param tensor 0 for the values, or 1 more than a slot of updater state
   * @param holdings this rank's holdings; those of other parameters are ignored
   */
  default void gather(ShardData whole, int tensor, List<Holding> holdings) {
    if (whole.shard().length() == 0) {
      return;
    }
    whole.vector().assign(0);
    for (Holding holding : holdings) {
      if (holding.primary() && holding.shard().name().equals(whole.shard().name())) {
        holding.tensors().get(tensor).copyTo(whole);
      }
    }
    sum(whole.vector());
  }
}
