package org.dl4jdist.parallel.optimizer;

import org.nd4j.linalg.learning.config.IUpdater;

/**
 * The facts of one step, the same on every rank.
 *
 * @param iteration the number of updates before this one
 * @param epoch the number of finished epochs
 * @param examples what true gradients are divided by: the global number of examples, or 1 under
 *     {@code miniBatch(false)}
 * @param statisticShares what pseudo-gradients are divided by: the number of equal copies that were
 *     summed into them
 */
public record Update(int iteration, int epoch, double examples, double statisticShares) {

  /** The updater's learning rate at this step; DL4J takes 1 for an updater that has none. */
  double learningRate(IUpdater updater) {
    return updater.hasLearningRate() ? updater.getLearningRate(iteration, epoch) : 1;
  }
}
