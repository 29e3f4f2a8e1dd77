package org.dl4jdist.parallel.step;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.deeplearning4j.nn.api.MaskState;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Tape;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.nd4j.linalg.api.ndarray.INDArray;

/** One micro-batch in one stage, from the start of its forward pass to the end of its backward. */
final class Flight {
  private final int stage;
  private final Pass outer;
  private final Map<String, Activation> edges = new LinkedHashMap<>();
  private final Map<String, INDArray> gradients = new HashMap<>();
  private final Map<String, Tape> tapes = new HashMap<>();

  /** The units that have run since {@link #enter}. */
  private final List<String> entered = new ArrayList<>();

  private Pass pass;

  Flight(int stage, Batch batch, int micro, Pass.Step step, Arena arena) {
    this.stage = stage;
    // Some of DL4J's layers misread views.
    Batch own = batch.map(array -> array.isView() ? arena.copy(array) : array);
    outer = new Pass(own, micro, step, arena);
    pass = outer;
  }

  Arena arena() {
    return pass.arena();
  }

  Map<String, Activation> edges() {
    return edges;
  }

  private boolean isEmpty() {
    return pass.batch().isEmpty();
  }

  void receive(List<String> inputs, Boundary boundary) {
    if (!isEmpty()) {
      Batch batch = pass.batch();
      for (int i = 0; i < inputs.size(); i++) {
        edges.put(
            inputs.get(i),
            new Activation(batch.feature(i), batch.featureMask(i), MaskState.Active));
      }
      edges.putAll(boundary.receive(stage, pass));
    }
  }

  void forward(Node node) {
    Tape tape =
        isEmpty()
            ? node.unit().idle(pass)
            : node.forward(node.inputs().stream().map(name -> edge(name, node)).toList(), pass);
    tapes.put(node.name(), tape);
    entered.add(node.name());
    Activation output = tape.output();
    if (output != null) {
      edges.put(node.name(), output);
    }
  }

  private Activation edge(String name, Node reader) {
    Activation edge = edges.get(name);
    if (edge == null) {
      throw new IllegalStateException(
          String.format(
              "Layer '%s' reads the network's output '%s', which has only a loss in training. Let"
                  + " it read the layer before.",
              reader.name(), name));
    }
    return edge;
  }

  void send(Boundary boundary) {
    if (!isEmpty()) {
      boundary.send(stage, pass, edges);
    }
  }

  void receiveGradients(Boundary boundary) {
    if (!isEmpty()) {
      gradients.putAll(boundary.receiveGradients(stage, pass));
    }
  }

  /** Runs a unit backward, adds to the gradients of the wanted inputs, and returns its loss. */
  double backward(Node node, Set<String> wanted, boolean accumulate, Consumer<Slot> finished) {
    Tape tape = Objects.requireNonNull(tapes.get(node.name()));
    List<INDArray> toInputs =
        tape.backward(
            gradients.remove(node.name()),
            new Tape.Request(accumulate, !wanted.isEmpty(), finished));
    for (int i = 0; i < toInputs.size(); i++) {
      if (wanted.contains(node.inputs().get(i))) {
        gradients.merge(node.inputs().get(i), toInputs.get(i), INDArray::addi);
      }
    }
    return tape.loss();
  }

  void sendGradients(Boundary boundary) {
    if (!isEmpty()) {
      boundary.sendGradients(stage, pass, gradients);
    }
  }

  /** Lets the following units work in another arena. */
  void enter(Arena inner) {
    entered.clear();
    pass = new Pass(outer.batch(), outer.micro(), outer.step(), inner);
  }

  /** Forgets what was made since {@link #enter}, but for some edges and the gradients. */
  void leave(Set<String> kept) {
    pass = outer;
    Arena arena = outer.arena();
    for (String name : entered) {
      Objects.requireNonNull(tapes.remove(name)).discard();
      Activation edge = edges.remove(name);
      if (edge != null && kept.contains(name)) {
        INDArray mask = edge.mask();
        edges.put(
            name,
            new Activation(
                arena.keep(edge.values()),
                mask == null ? null : arena.keep(mask),
                edge.maskState()));
      }
    }
    gradients.replaceAll((name, gradient) -> arena.keep(gradient));
  }

  void end() {
    tapes.values().forEach(Tape::discard);
  }
}
