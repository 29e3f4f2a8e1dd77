package org.dl4jdist;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.layers.CausalSelfAttention;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.pipeline.StageBoundary;
import org.dl4jdist.parallel.pipeline.Stages;
import org.dl4jdist.parallel.pipeline.Timetable;
import org.dl4jdist.parallel.step.Boundary;
import org.dl4jdist.parallel.step.Layout;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.tensor.Scoring;
import org.dl4jdist.parallel.tensor.Split;
import org.dl4jdist.parallel.tensor.TensorPlan;
import org.dl4jdist.parallel.tensor.Tie;

/** Decides which part of a model this rank runs: its stages, and its part of each layer. */
final class ModelSplit {
  private final UnitGraph whole;
  private final DeviceMesh mesh;
  private final Strategy strategy;
  private final Map<String, Split> overrides;
  private final Timetable timetable;

  private ModelSplit(UnitGraph whole, DeviceMesh mesh, Strategy strategy) {
    this.whole = whole;
    this.mesh = mesh;
    this.strategy = strategy;
    Placement placement = strategy.choices().placement();
    overrides = placement.splitsIn(whole);
    int ranks = strategy.pipelineParallel();
    timetable =
        new Timetable(
            ranks,
            ranks == 1 ? 1 : placement.chunksOn(ranks),
            strategy.microBatches(),
            ranks > 1 && placement.schedule() == PipelineSchedule.GPIPE);
  }

  /**
   * Returns this rank's layout. This is a collective.
   *
   * @throws IllegalArgumentException on every rank, if the model cannot be split as asked
   */
  static Layout layout(
      Network<?> network, UnitGraph graph, DeviceMesh mesh, Strategy strategy, Spans spans) {
    ModelSplit split = new ModelSplit(graph, mesh, strategy);
    split.requireRoom();
    return split.layout(
        new Scoring(
            network.rules().averagesGradient(), network.model() instanceof ComputationGraph),
        spans);
  }

  /** Refuses more stages than layers, or more tensor ranks than heads. */
  private void requireRoom() {
    int layers = whole.nodes().size();
    Optional<CausalSelfAttention> narrowest = TensorPlan.fewestHeads(whole, overrides);
    int heads = narrowest.map(CausalSelfAttention::getHeads).orElse(Integer.MAX_VALUE);
    int tensor = strategy.tensorParallel();
    long stages = (long) timetable.ranks() * timetable.chunks();
    int cuts = strategy.choices().placement().cuts().size();
    String problem;
    if (tensor > heads) {
      problem =
          "has %d tensor ranks, but layer '%s' has only %d heads"
              .formatted(tensor, narrowest.orElseThrow().getLayerName(), heads);
    } else if (stages > layers) {
      problem = "has %d stages, but the model has only %s".formatted(stages, layers(layers));
    } else if (cuts > 0 && cuts + 1 != stages) {
      problem =
          "has %d stages, so cut must name %s, not %d".formatted(stages, layers(stages - 1), cuts);
    } else {
      return;
    }
    String fitting = strategy.choices().fittedTo(heads, layers);
    throw new IllegalArgumentException(
        "The strategy \"%s\" %s. \"%s\" would work.".formatted(strategy, problem, fitting));
  }

  private static String layers(long count) {
    return count + (count == 1 ? " layer" : " layers");
  }

  private Layout layout(Scoring scoring, Spans spans) {
    boolean piped = timetable.ranks() > 1;
    TensorPlan plan = new TensorPlan(whole, strategy.tensorParallel(), overrides);
    UnitGraph graph =
        plan.apply(
            scoring, () -> mesh.newGroup(Setup.TENSOR), piped || strategy.zero() == 3, spans);
    List<String> cuts = strategy.choices().placement().cutsIn(graph);
    List<List<Node>> stages =
        cuts.isEmpty() ? Stages.balanced(graph, timetable.stages()) : Stages.cutBefore(graph, cuts);
    Boundary boundary =
        piped
            ? new StageBoundary(
                graph, stages, mesh.newGroup(Setup.PIPELINE), mesh.newGroup(Setup.PIPELINE))
            : Boundary.NONE;
    Layout layout =
        new Layout(graph, stages, timetable.actionsOf(mesh.coordinate(Setup.PIPELINE)), boundary);
    Tie.connect(layout, mesh);
    report(layout, plan);
    return layout;
  }

  private void report(Layout layout, TensorPlan plan) {
    ProcessGroup world = mesh.parent();
    Log log = world.settings().log(Log.Subsystem.TRAIN);
    List<String> held =
        layout.heldUnits().stream().map(unit -> describe(unit, plan.splitOf(unit.name()))).toList();
    log.info(
        "Rank {} is at pp {}, dp {}, tp {} of the mesh {}, and computes with {} of {} parameters: {}",
        world.rank(),
        mesh.coordinate(Setup.PIPELINE),
        mesh.coordinate(Setup.DATA),
        mesh.coordinate(Setup.TENSOR),
        mesh,
        layout.heldUnits().stream().mapToLong(Unit::length).sum(),
        whole.units().stream().mapToLong(Unit::length).sum(),
        String.join(", ", held));
    int tensor = strategy.tensorParallel();
    if (world.rank() != 0 || tensor == 1) {
      return;
    }
    if (!plan.splitsAnything()) {
      log.warn("tp={} can split no layer of this model, so its ranks repeat the same work", tensor);
    } else if (IntStream.range(0, world.size()).anyMatch(this::isApartFromFirstTensorPeer)) {
      log.warn(
          "A tensor group spans nodes, so every split layer waits for the network. Choose a tp"
              + " that divides the ranks on each node.");
    }
  }

  private static String describe(Unit unit, Split split) {
    if (split == Split.REPLICATE) {
      return unit.name();
    }
    return unit.slots().stream()
        .filter(Slot::split)
        .map(slot -> slot.shard().toString())
        .collect(Collectors.joining(" ", unit.name() + " (", ")"));
  }

  private boolean isApartFromFirstTensorPeer(int rank) {
    int first =
        mesh.rankAt(mesh.coordinate(Setup.PIPELINE, rank), mesh.coordinate(Setup.DATA, rank), 0);
    return mesh.parent().nodeOf(rank) != mesh.parent().nodeOf(first);
  }
}
