package org.dl4jdist.checkpoint;

import java.util.List;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/** Internal: all that checkpoints know of a model in training. It may change in any release. */
public interface TrainingState {

  /**
   * How far a run has come; the same on every rank.
   *
   * @param batches how many batches of the unfinished epoch have been trained on
   * @param seed what random layers are seeded from
   */
  record Position(int iteration, int epoch, long batches, long seed) {}

  /**
   * What is being trained, and how.
   *
   * @param model MultiLayerNetwork, ComputationGraph or SameDiff
   * @param configuration DL4J's JSON for the network; empty for SameDiff
   */
  record Description(
      String model, String configuration, String strategy, @Nullable Normalizer<?> normalizer) {}

  /** Returns the whole model's parameters. */
  List<Parameter> parameters();

  /**
   * Returns what this rank keeps, with no update still running on it. Two ranks' primary holdings
   * either have the same shard or share no element.
   */
  List<Holding> holdings();

  /** Returns how far the run has come. */
  Position position();

  /** Returns what is being trained. Only rank 0 is asked. */
  Description describe();

  /** Goes on from a checkpoint, whose values and state are now in the holdings. Collective. */
  void restore(Position position, @Nullable Normalizer<?> normalizer);
}
