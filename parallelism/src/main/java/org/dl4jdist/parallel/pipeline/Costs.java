package org.dl4jdist.parallel.pipeline;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.conf.preprocessor.CnnToFeedForwardPreProcessor;
import org.dl4jdist.layers.PositionalEmbedding;
import org.dl4jdist.layers.VocabParallelEmbedding;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;

/**
 * Estimates each node's work for one example, in multiplications. No batch has been seen yet, so
 * the length of sequences is unknown; but it scales all layers of a sequence model alike.
 */
final class Costs {
  /** An embedding multiplies nothing, but its table is still cleared, summed and updated. */
  private static final double TABLE_FACTOR = 1.0 / 16;

  private Costs() {}

  static double[] of(UnitGraph graph) {
    List<Node> nodes = graph.nodes();
    double[] costs = new double[nodes.size()];
    // Only the layer that flattens an image records its size, so sizes are worked out backwards.
    Map<String, Double> pixels = new HashMap<>();
    for (int i = nodes.size() - 1; i >= 0; i--) {
      Node node = nodes.get(i);
      double made = pixels.getOrDefault(node.name(), 1.0);
      // Whole parameters, not this rank's parts: all tensor ranks must cut alike.
      long parameters =
          node.unit().slots().stream().mapToLong(slot -> slot.parameter().length()).sum();
      costs[i] = 1 + parameters * uses(node.layer(), made);
      node.inputs().forEach(edge -> pixels.merge(edge, pixelsRead(node, made), Math::max));
    }
    return costs;
  }

  private static double uses(@Nullable Layer layer, double pixels) {
    boolean table =
        layer instanceof EmbeddingLayer
            || layer instanceof EmbeddingSequenceLayer
            || layer instanceof VocabParallelEmbedding
            || layer instanceof PositionalEmbedding;
    return table ? TABLE_FACTOR : pixels;
  }

  private static double pixelsRead(Node node, double made) {
    if (node.preprocessor() instanceof CnnToFeedForwardPreProcessor flattening) {
      return (double) flattening.getInputHeight() * flattening.getInputWidth();
    } else if (node.layer() instanceof ConvolutionLayer convolution) {
      return made * product(convolution.getStride());
    }
    return node.layer() instanceof SubsamplingLayer pooling
        ? made * product(pooling.getStride())
        : made;
  }

  private static double product(int[] strides) {
    return Arrays.stream(strides).asDoubleStream().reduce(1, (a, b) -> a * b);
  }
}
