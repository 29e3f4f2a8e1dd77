package org.dl4jdist.parallel.tensor;

import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.dl4jdist.layers.VocabParallelOutput;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Which labels and masks an output layer is scored with.
 *
 * @param output the layer's place among the network's outputs
 * @param trainsUnderFeatureMask whether the features' mask stands in for a missing label mask
 * @param scoresUnderFeatureMask the same, for the score
 */
record Loss(
    int output, boolean averaged, boolean trainsUnderFeatureMask, boolean scoresUnderFeatureMask) {

  /** Returns null for a node that has no loss. */
  static @Nullable Loss of(Node node, UnitGraph graph, Scoring scoring) {
    int output = graph.outputs().indexOf(node.name());
    boolean ours = node.layer() instanceof VocabParallelOutput;
    if (output < 0 || !(ours || node.layer() instanceof BaseOutputLayer)) {
      return null;
    }
    boolean masked = !(node.layer() instanceof RnnOutputLayer);
    return new Loss(output, scoring.averaged(), masked, ours || (masked && !scoring.inGraph()));
  }

  /** Returns a micro-batch's part of the score. DL4J takes the input's rows for the examples. */
  double part(INDArray losses, INDArray input, Pass pass) {
    double sum = losses.sumNumber().doubleValue();
    return averaged ? sum / input.size(0) * pass.weight() : sum;
  }
}
