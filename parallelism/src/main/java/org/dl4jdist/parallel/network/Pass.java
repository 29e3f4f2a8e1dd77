package org.dl4jdist.parallel.network;

import org.nd4j.linalg.factory.Nd4j;

/**
 * One micro-batch on its way through the units.
 *
 * @param batch its examples; {@link Batch#EMPTY} if this rank has none for it
 * @param micro its number in the step
 * @param arena where its arrays live
 */
public record Pass(Batch batch, int micro, Step step, Arena arena) {
  /** The value of {@link Step#segment} outside truncated backpropagation through time. */
  public static final int WHOLE_SERIES = -1;

  /**
   * What all micro-batches of a step have in common.
   *
   * @param examples the number of examples over all ranks and micro-batches
   * @param segment which part of the time series this is, or {@link #WHOLE_SERIES}
   * @param seed the network's seed
   * @param dataRank which share this rank has; tensor and pipeline peers have the same
   */
  public record Step(
      boolean training,
      long examples,
      int segment,
      int iteration,
      int epoch,
      long seed,
      int dataRank) {}

  /** Returns whether a backward pass will follow. */
  public boolean training() {
    return step.training;
  }

  /** Returns this micro-batch's fraction of the step's examples. */
  public double weight() {
    return (double) batch.examples() / step.examples;
  }

  /**
   * Sets this thread's ND4J generator to a state that depends only on the seed, the iteration, the
   * name, the micro-batch and the data rank. The step does this, with the unit's name, before every
   * forward pass; so a pass can be repeated, and ranks that hold the same examples draw alike.
   */
  public void seedRandom(String name) {
    seed(mix(mix(stepSeed(name), micro + 1), step.dataRank));
  }

  /** As {@link #seedRandom}, but alike for all examples of the step: for noise on weights. */
  void seedRandomForWholeStep(String name) {
    seed(stepSeed(name));
  }

  private long stepSeed(String name) {
    long state = mix(step.seed, step.iteration);
    for (int i = 0; i < name.length(); i++) {
      state = mix(state, name.charAt(i));
    }
    return state;
  }

  private static void seed(long state) {
    Nd4j.getRandom().setStates(mix(state, 1), mix(state, 2));
  }

  /** Folds a value into a 64-bit hash, so that every bit of either changes half of the result. */
  public static long mix(long state, long value) {
    long z = (state ^ value) + 0x9E3779B97F4A7C15L + (state << 6);
    z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
    z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
    return z ^ (z >>> 31);
  }
}
