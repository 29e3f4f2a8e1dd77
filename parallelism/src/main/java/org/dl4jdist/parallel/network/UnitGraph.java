package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.jspecify.annotations.Nullable;

/**
 * A whole model as units and edges. Building one allocates no parameters. An edge has the name of
 * the network input or the unit that it comes from.
 *
 * @param inputs the network's inputs, in the order of a batch's features
 * @param nodes in an order in which each comes after its inputs
 * @param outputs the units that give the results and the losses, in the order of a batch's labels
 */
public record UnitGraph(List<String> inputs, List<Node> nodes, List<String> outputs) {
  /**
   * A unit and the edges that it reads.
   *
   * @param layer the DL4J layer that the unit computes, or null if it is not a layer
   * @param preprocessor runs on the input before the unit does, and on its gradient afterwards
   */
  public record Node(
      Unit unit,
      List<String> inputs,
      @Nullable Layer layer,
      @Nullable InputPreProcessor preprocessor) {
    /** Returns the unit's name. */
    public String name() {
      return unit.name();
    }

    /** Runs a micro-batch through the preprocessor and the unit. */
    public Tape forward(List<Activation> values, Pass pass) {
      pass.seedRandom(name());
      return preprocessor == null
          ? unit.forward(values, pass)
          : new PreprocessedTape(preprocessor, unit, values.get(0), pass);
    }
  }

  /** Returns the node of the given name. */
  public Node node(String name) {
    return nodes.stream()
        .filter(node -> node.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("There is no layer named '" + name + "'"));
  }

  /** Returns the units, in order. */
  public List<Unit> units() {
    return nodes.stream().map(Node::unit).toList();
  }

  /** Returns a graph in which each node has the unit chosen for it, which keeps the node's name. */
  public UnitGraph replace(Function<Node, Unit> choice) {
    List<Node> replaced = new ArrayList<>();
    for (Node node : nodes) {
      replaced.add(new Node(choice.apply(node), node.inputs, node.layer, node.preprocessor));
    }
    return new UnitGraph(inputs, List.copyOf(replaced), outputs);
  }

  /**
   * Returns the edges that carry a gradient, with the outputs: those that lead to a loss, and come
   * from something trainable, with no frozen layer in the way.
   */
  public Set<String> differentiated() {
    Set<String> wanted = new HashSet<>();
    for (Node node : nodes) {
      if (!node.unit.stopsGradient()
          && (node.unit.trainable() || node.inputs.stream().anyMatch(wanted::contains))) {
        wanted.add(node.name());
      }
    }
    Set<String> reached = new HashSet<>(outputs);
    for (int i = nodes.size() - 1; i >= 0; i--) {
      Node node = nodes.get(i);
      if (reached.contains(node.name())) {
        node.inputs.stream().filter(wanted::contains).forEach(reached::add);
      }
    }
    return reached;
  }
}
