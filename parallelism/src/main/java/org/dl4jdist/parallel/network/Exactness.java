package org.dl4jdist.parallel.network;

import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.api.layers.LayerConstraint;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.deeplearning4j.nn.conf.graph.ReshapeVertex;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.CenterLossOutputLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.conf.stepfunctions.NegativeDefaultStepFunction;
import org.deeplearning4j.nn.conf.stepfunctions.NegativeGradientStepFunction;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.nd4j.linalg.lossfunctions.impl.LossFMeasure;

/**
 * Deals with the layers and optimizers whose result for one example depends on the others in the
 * batch: each is made exact for shares of a batch, or refused by name.
 */
public final class Exactness {
  private Exactness() {}

  /**
   * How a batch is divided.
   *
   * @param localBatchNorm whether the user accepts statistics of each micro-batch on its own
   * @param perExample SameDiff variables that the user says are computed for each example apart
   * @param dataRanks makes a group of the data ranks for use inside layers; it is asked at most
   *     once
   */
  public record Division(
      int shares,
      int microBatches,
      boolean localBatchNorm,
      Set<String> perExample,
      Supplier<ProcessGroup> dataRanks) {}

  /**
   * Returns a graph whose shares add up to what the given one computes on the whole batch.
   *
   * @throws IllegalArgumentException naming a layer for which that cannot be done, and the way out
   */
  public static UnitGraph forShares(UnitGraph graph, Division division) {
    if (division.shares == 1 && division.microBatches == 1) {
      return graph;
    }
    if (graph.nodes().get(0).unit() instanceof SameDiffUnit unit) {
      return graph.replace(node -> unit.forShares(division));
    }
    graph.nodes().forEach(node -> requireDivisible(node, division));
    if (graph.nodes().stream().noneMatch(node -> exchanges(node, division))) {
      return graph;
    }
    ProcessGroup dataRanks = division.dataRanks.get();
    return graph.replace(
        node -> {
          if (!(exchanges(node, division) && node.unit() instanceof LayerUnit plain)) {
            return node.unit();
          }
          return node.layer() instanceof BatchNormalization
              ? new BatchNormUnit(plain, dataRanks)
              : new CenterLossUnit(plain, dataRanks::allReduce);
        });
  }

  /**
   * Refuses constraints that need the live layer, for a strategy that shards parameters or updates.
   *
   * @throws IllegalArgumentException naming the layer
   */
  public static void requireShardable(UnitGraph graph) {
    for (Node node : graph.nodes()) {
      Layer layer = node.layer();
      List<LayerConstraint> all =
          layer == null ? null : LayerConfigs.innermost(layer).getConstraints();
      if (all != null && !all.stream().allMatch(BaseConstraint.class::isInstance)) {
        throw refusal(
            node,
            "has a constraint that needs the whole live layer",
            "Make the constraint extend BaseConstraint, or use plain data parallelism");
      }
    }
  }

  private static boolean exchanges(Node node, Division division) {
    return (node.layer() instanceof BatchNormalization && !division.localBatchNorm)
        || (node.layer() instanceof CenterLossOutputLayer center && !center.getGradientCheck());
  }

  private static void requireDivisible(Node node, Division division) {
    if (node.unit() instanceof VertexUnit unit
        && unit.blueprint().vertex() instanceof ReshapeVertex reshape
        && reshape.getNewShape()[0] != -1) {
      throw refusal(node, "reshapes to a fixed number of examples", "Make its first size -1");
    }
    Layer layer = node.layer();
    if (layer == null || node.unit().stopsGradient()) {
      return;
    }
    Layer inner = LayerConfigs.innermost(layer);
    if (inner instanceof BatchNormalization && !division.localBatchNorm) {
      String wayOut = "Add batchnorm=local to the strategy to accept statistics of each share";
      if (division.microBatches > 1) {
        throw refusal(node, "needs the whole batch at once, but there are micro-batches", wayOut);
      }
      if (!(layer instanceof BatchNormalization)) {
        throw refusal(node, "hides a BatchNormalization from the other ranks", wayOut);
      }
    }
    if (inner instanceof OCNNOutputLayer) {
      throw refusal(
          node, "keeps a window of past examples on each rank", "Train it with one data rank");
    }
    if (LayerConfigs.lossOf(inner) instanceof LossFMeasure) {
      throw refusal(
          node,
          "has an F-measure loss, which is no sum over examples",
          "Use another loss, or one data rank and one micro-batch");
    }
  }

  private static IllegalArgumentException refusal(Node node, String reason, String wayOut) {
    Layer layer = node.layer();
    String kind = layer == null ? "a vertex" : layer.getClass().getSimpleName();
    return new IllegalArgumentException(
        String.format(
            "Layer '%s' (%s) cannot be trained exactly under this strategy: it %s. %s.",
            node.name(), kind, reason, wayOut));
  }

  /** Refuses every way to a minimum but steps along the negative gradient. */
  static void requirePlainDescent(NeuralNetConfiguration configuration) {
    OptimizationAlgorithm algorithm = configuration.getOptimizationAlgo();
    if (algorithm != null && algorithm != OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT) {
      throw new IllegalArgumentException(
          "The optimization algorithm "
              + algorithm
              + " searches along a line, which shares of a batch cannot do exactly. Use"
              + " STOCHASTIC_GRADIENT_DESCENT, with any updater.");
    }
    Object step = configuration.getStepFunction();
    if (step != null
        && !(step instanceof NegativeGradientStepFunction)
        && !(step instanceof NegativeDefaultStepFunction)) {
      throw new IllegalArgumentException(
          "The step function " + step.getClass().getName() + " is not supported. Leave it unset.");
    }
  }
}
