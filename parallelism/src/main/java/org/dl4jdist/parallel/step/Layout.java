package org.dl4jdist.parallel.step;

import java.util.List;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;

/**
 * Which units this rank runs, and in what order.
 *
 * @param graph the whole model, with the units that tensor parallelism has swapped in
 * @param stages all stages of the model, on whatever rank; together they are the graph's nodes
 * @param actions this rank's training step; the stages that they name are the ones that it holds
 * @param boundary carries the edges that go from one stage to another
 */
public record Layout(
    UnitGraph graph, List<List<Node>> stages, List<Action> actions, Boundary boundary) {

  /** Returns the number of micro-batches in a step. */
  public int microBatches() {
    return actions.stream().mapToInt(Action::micro).max().orElse(0) + 1;
  }

  /** Returns the stages that this rank holds, in order. */
  public List<Integer> heldStages() {
    return actions.stream().map(Action::stage).distinct().sorted().toList();
  }

  /** Returns the units that this rank holds, in the graph's order. */
  public List<Unit> heldUnits() {
    return heldStages().stream().flatMap(s -> stages.get(s).stream()).map(Node::unit).toList();
  }
}
