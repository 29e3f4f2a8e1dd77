package org.dl4jdist.parallel.tensor;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.layers.CausalSelfAttention;
import org.dl4jdist.layers.ShardableLayer;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.TensorGroup;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.step.Spans;
import org.jspecify.annotations.Nullable;

/**
 * How each layer of a model is split over some ranks. It depends on the model alone, so every rank
 * makes the same plan.
 *
 * <p>A dense layer split by columns leaves its output split if the next layer is split by rows and
 * nothing else reads it; the pair then costs one all-reduce each way.
 */
public final class TensorPlan {
  private final UnitGraph graph;
  private final int ranks;
  private final Map<String, Split> splits = new LinkedHashMap<>();
  private final Set<String> paired = new HashSet<>();

  /**
   * Plans a model.
   *
   * @param overrides the user's choices, by the exact name of the layer
   * @throws IllegalArgumentException if a layer cannot be split as the user asks
   */
  public TensorPlan(UnitGraph graph, int ranks, Map<String, Split> overrides) {
    this.graph = graph;
    this.ranks = ranks;
    Map<String, Split> wishes = new HashMap<>(overrides);
    // Both ends of a tie must hold the same part of the table.
    Tie.lenders(graph)
        .forEach(
            (borrower, lender) -> {
              if (wishes.get(borrower) == Split.REPLICATE) {
                wishes.put(lender, Split.REPLICATE);
              }
            });
    Tie.lenders(graph)
        .forEach(
            (borrower, lender) -> {
              if (wishes.get(lender) == Split.REPLICATE) {
                wishes.put(borrower, Split.REPLICATE);
              }
            });
    graph.nodes().forEach(node -> choose(node, wishes.get(node.name())));
  }

  /** Returns the attention layer with the fewest heads, which limits the number of ranks. */
  public static Optional<CausalSelfAttention> fewestHeads(
      UnitGraph graph, Map<String, Split> overrides) {
    return graph.nodes().stream()
        .filter(node -> overrides.get(node.name()) != Split.REPLICATE)
        .map(Node::layer)
        .filter(CausalSelfAttention.class::isInstance)
        .map(CausalSelfAttention.class::cast)
        .min(Comparator.comparingInt(CausalSelfAttention::getHeads));
  }

  private void choose(Node node, @Nullable Split wish) {
    Splittable layer = Splittable.of(node, graph);
    Node before = layer != null && layer.takesSplitInput() ? columnLayerBefore(node) : null;
    Split split;
    if (ranks == 1 || wish == Split.REPLICATE || (wish == null && layer == null)) {
      split = Split.REPLICATE;
    } else if (layer != null && (wish == null || layer.allows(wish, ranks))) {
      split = wish != null ? wish : layer.preferred(before != null, ranks);
    } else {
      throw new IllegalArgumentException(
          ("Layer '%s' cannot be split by %ss over %d ranks: its type, activation, loss or size"
                  + " does not allow it. Leave it out of the strategy, and wrap will choose.")
              .formatted(node.name(), String.valueOf(wish).toLowerCase(Locale.ROOT), ranks));
    }
    splits.put(node.name(), split);
    if (split == Split.ROW && before != null) {
      paired.addAll(List.of(before.name(), node.name()));
    }
  }

  /** Returns the column-parallel layer whose output reaches this node alone, element by element. */
  private @Nullable Node columnLayerBefore(Node node) {
    String edge = node.inputs().get(0);
    if (node.preprocessor() != null
        || node.inputs().size() > 1
        || graph.inputs().contains(edge)
        || graph.outputs().contains(edge)
        || graph.nodes().stream().filter(other -> other.inputs().contains(edge)).count() > 1) {
      return null;
    }
    Node source = graph.node(edge);
    if (source.layer() instanceof ActivationLayer between) {
      // DL4J's activation layer applies no dropout, whatever its configuration says.
      return Splittable.isElementWise(between.getActivationFn()) ? columnLayerBefore(source) : null;
    }
    Splittable layer = Splittable.of(source, graph);
    return layer != null && layer.isDense() && splits.get(edge) == Split.COLUMN ? source : null;
  }

  /** Returns whether any layer is split. */
  public boolean splitsAnything() {
    return splits.values().stream().anyMatch(split -> split != Split.REPLICATE);
  }

  /** Returns how a layer is split. */
  public Split splitOf(String layer) {
    return splits.getOrDefault(layer, Split.REPLICATE);
  }

  /**
   * Returns the graph with this rank's part of each split layer.
   *
   * @param group the tensor ranks; it is asked for once, and only if a layer is split
   * @param copiesTies whether a tied output needs its own copy of the embedding's table
   */
  public UnitGraph apply(
      Scoring scoring, Supplier<ProcessGroup> group, boolean copiesTies, Spans spans) {
    TensorGroup peers = splitsAnything() ? new TensorRanks(group.get(), spans) : TensorGroup.ALONE;
    Map<String, Tie> ties = Tie.byUnit(graph, copiesTies);
    return graph.replace(
        node -> {
          Splittable layer = Splittable.of(node, graph);
          Split split = splitOf(node.name());
          boolean whole = split == Split.REPLICATE;
          if (layer == null || (whole && !(node.layer() instanceof ShardableLayer))) {
            return node.unit();
          }
          Kernel kernel =
              layer.kernel(split, paired.contains(node.name()), whole ? TensorGroup.ALONE : peers);
          return new KernelUnit(node, kernel, Loss.of(node, graph, scoring), ties.get(node.name()));
        });
  }
}
