package org.dl4jdist.parallel.pipeline;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;

/** Cuts a model's nodes, in their order, into runs. */
public final class Stages {
  private Stages() {}

  /** Returns the stages whose dearest one is cheapest. There must be a node for each. */
  public static List<List<Node>> balanced(UnitGraph graph, int count) {
    return startingAt(graph, balance(Costs.of(graph), count));
  }

  /**
   * Returns the stages that start at the first node and at each of the named ones.
   *
   * @throws IllegalArgumentException if that would leave a stage empty
   */
  public static List<List<Node>> cutBefore(UnitGraph graph, List<String> names) {
    List<String> order = graph.nodes().stream().map(Node::name).toList();
    int[] starts =
        IntStream.concat(IntStream.of(0), names.stream().mapToInt(order::indexOf))
            .sorted()
            .distinct()
            .toArray();
    if (starts[0] < 0 || starts.length <= names.size()) {
      throw new IllegalArgumentException(
          "The cuts %s leave a stage empty. Each names the first layer of a later stage, out of %s."
              .formatted(names, order.subList(1, order.size())));
    }
    return startingAt(graph, starts);
  }

  private static List<List<Node>> startingAt(UnitGraph graph, int[] starts) {
    List<Node> nodes = graph.nodes();
    return IntStream.range(0, starts.length)
        .mapToObj(
            i -> nodes.subList(starts[i], i + 1 < starts.length ? starts[i + 1] : nodes.size()))
        .toList();
  }

  /** Returns where each run starts. Among cuts with the same largest sum, it prefers even ones. */
  static int[] balance(double[] costs, int count) {
    Cutting[] best = new Cutting[costs.length + 1];
    best[0] = new Cutting(0, 0, 0, null);
    for (int runs = 1; runs <= count; runs++) {
      Cutting[] longer = new Cutting[costs.length + 1];
      for (int end = runs; end <= costs.length; end++) {
        double sum = 0;
        for (int start = end - 1; start >= 0; start--) {
          sum += costs[start];
          Cutting candidate = best[start] == null ? null : best[start].then(start, sum);
          if (candidate != null && (longer[end] == null || candidate.beats(longer[end]))) {
            longer[end] = candidate;
          }
        }
      }
      best = longer;
    }
    int[] starts = new int[count];
    Cutting cutting = best[costs.length];
    for (int run = count - 1; run > 0; run--) {
      starts[run] = cutting.lastStart;
      cutting = Objects.requireNonNull(cutting.earlier);
    }
    return starts;
  }

  /** A way to cut a prefix of the costs. */
  private record Cutting(double largest, double squares, int lastStart, @Nullable Cutting earlier) {
    Cutting then(int start, double sum) {
      return new Cutting(Math.max(largest, sum), squares + sum * sum, start, this);
    }

    boolean beats(Cutting other) {
      return largest < other.largest || (largest == other.largest && squares < other.squares);
    }
  }
}
