package org.dl4jdist.parallel.step;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;

/**
 * A layout's actions spelled out unit by unit, once, so that a step only has to follow the list.
 */
record Program(List<Instruction> instructions, List<Visit> visits) {
  enum Op {
    /** Takes an arena for a micro-batch in a stage, and receives its edges. */
    START,
    FORWARD,
    SEND,
    RECEIVE_GRADIENTS,
    BACKWARD,
    /** Stands in for the backward pass of a trainable unit that no gradient reaches. */
    UNREACHED,
    SEND_GRADIENTS,
    /** Gives the arena back. */
    END,
    /** Moves into a second arena, for units that will be, or are being, run again. */
    ENTER,
    /** Gives that arena back, and keeps some edges. */
    LEAVE,
    FINISH_GRADIENT
  }

  /**
   * One thing to do.
   *
   * @param edges the inputs that get a gradient, for BACKWARD; those that are kept, for LEAVE
   */
  record Instruction(
      Op op, int stage, int micro, @Nullable Node node, Set<String> edges, @Nullable Visit visit) {}

  /**
   * Returns a training step.
   *
   * @param recompute whether to keep only the edges between about √n runs of a stage's n units, and
   *     run each again just before its backward pass
   */
  static Program training(Layout layout, boolean recompute) {
    Builder builder = new Builder(layout.graph());
    for (Action action : layout.actions()) {
      List<Node> nodes = layout.stages().get(action.stage());
      List<List<Node>> runs = recompute ? runs(nodes) : List.of(nodes);
      if (action.direction() == Action.Direction.FORWARD) {
        builder.forward(action, runs);
      } else {
        builder.backward(action, runs);
      }
    }
    for (int stage : layout.heldStages()) {
      for (Node node : layout.stages().get(stage)) {
        if (node.unit().defersGradient()) {
          builder.add(Op.FINISH_GRADIENT, Action.backward(stage, 0), node, Set.of());
        }
      }
    }
    return builder.build();
  }

  /** Returns the forward passes alone, one micro-batch at a time. */
  static Program inference(Layout layout) {
    Builder builder = new Builder(layout.graph());
    for (int micro = 0; micro < layout.microBatches(); micro++) {
      for (int stage : layout.heldStages()) {
        Action action = Action.forward(stage, micro);
        builder.forward(action, List.of(layout.stages().get(stage)));
        builder.add(Op.END, action, null, Set.of());
      }
    }
    return builder.build();
  }

  private static List<List<Node>> runs(List<Node> nodes) {
    int size = (int) Math.ceil(Math.sqrt(nodes.size()));
    List<List<Node>> runs = new ArrayList<>();
    for (int start = 0; start < nodes.size(); start += size) {
      runs.add(nodes.subList(start, Math.min(nodes.size(), start + size)));
    }
    return runs;
  }

  private static final class Builder {
    private final UnitGraph graph;
    private final Set<String> differentiated;
    private final List<Instruction> instructions = new ArrayList<>();

    Builder(UnitGraph graph) {
      this.graph = graph;
      this.differentiated = graph.differentiated();
    }

    void add(Op op, Action action, @Nullable Node node, Set<String> edges) {
      instructions.add(new Instruction(op, action.stage(), action.micro(), node, edges, null));
    }

    /** The last run's backward pass comes next, so there is nothing to gain by dropping it. */
    void forward(Action action, List<List<Node>> runs) {
      add(Op.START, action, null, Set.of());
      for (int i = 0; i < runs.size() - 1; i++) {
        add(Op.ENTER, action, null, Set.of());
        runs.get(i).forEach(node -> add(Op.FORWARD, action, node, Set.of()));
        add(Op.LEAVE, action, null, readOutside(runs.get(i)));
      }
      runs.get(runs.size() - 1).forEach(node -> add(Op.FORWARD, action, node, Set.of()));
      add(Op.SEND, action, null, Set.of());
    }

    void backward(Action action, List<List<Node>> runs) {
      add(Op.RECEIVE_GRADIENTS, action, null, Set.of());
      differentiate(action, runs.get(runs.size() - 1));
      for (int i = runs.size() - 2; i >= 0; i--) {
        List<Node> run = runs.get(i);
        add(Op.ENTER, action, null, Set.of());
        if (run.stream().map(Node::name).anyMatch(differentiated::contains)) {
          run.forEach(node -> add(Op.FORWARD, action, node, Set.of()));
        }
        differentiate(action, run);
        add(Op.LEAVE, action, null, Set.of());
      }
      add(Op.SEND_GRADIENTS, action, null, Set.of());
      add(Op.END, action, null, Set.of());
    }

    private void differentiate(Action action, List<Node> run) {
      for (int i = run.size() - 1; i >= 0; i--) {
        Node node = run.get(i);
        if (differentiated.contains(node.name())) {
          Set<String> wanted = new HashSet<>(node.inputs());
          wanted.retainAll(differentiated);
          add(Op.BACKWARD, action, node, wanted);
        } else if (node.unit().trainable()) {
          add(Op.UNREACHED, action, node, Set.of());
        }
      }
    }

    private Set<String> readOutside(List<Node> run) {
      Set<String> names = run.stream().map(Node::name).collect(Collectors.toSet());
      return graph.nodes().stream()
          .filter(node -> !names.contains(node.name()))
          .flatMap(node -> node.inputs().stream())
          .filter(names::contains)
          .collect(Collectors.toSet());
    }

    /** Adds the visits, which only the whole list can tell to be first or last. */
    Program build() {
      Map<String, Integer> lastUse = new HashMap<>();
      for (int i = 0; i < instructions.size(); i++) {
        Node node = instructions.get(i).node();
        if (node != null) {
          lastUse.put(node.name(), i);
        }
      }
      Set<String> written = new HashSet<>();
      List<Visit> visits = new ArrayList<>();
      for (int i = 0; i < instructions.size(); i++) {
        Instruction plain = instructions.get(i);
        Node node = plain.node();
        if (node != null && !node.unit().slots().isEmpty()) {
          boolean writes = plain.op() != Op.FORWARD && node.unit().trainable();
          boolean last = lastUse.getOrDefault(node.name(), i) == i;
          Visit visit = new Visit(node.unit(), writes, writes && written.add(node.name()), last);
          visits.add(visit);
          instructions.set(
              i, new Instruction(plain.op, plain.stage, plain.micro, node, plain.edges, visit));
        }
      }
      return new Program(List.copyOf(instructions), List.copyOf(visits));
    }
  }
}
