package org.dl4jdist.parallel.tensor;

/**
 * How a network turns an output layer's summed loss into its score.
 *
 * @param averaged whether it divides by the number of examples
 * @param inGraph whether it is a ComputationGraph, whose stock output layers leave a mask that only
 *     the features have out of the score, though not out of the gradient
 */
public record Scoring(boolean averaged, boolean inGraph) {}
