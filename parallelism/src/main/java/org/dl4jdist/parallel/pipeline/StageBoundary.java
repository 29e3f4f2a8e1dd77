package org.dl4jdist.parallel.pipeline;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.MaskState;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.step.Boundary;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Carries edges between the stages of a ring of ranks. An edge that skips stages is handed on by
 * each of them, and its gradient collects on the way back, so only neighbours ever talk.
 *
 * <p>Activations and gradients have a group each: within either, a {@link Timetable} has them
 * received in the order sent, but not across the two.
 */
public final class StageBoundary implements Boundary {
  private static final int NO_MASK_STATE = -1;

  /**
   * At {@code s}, the edges that enter stage {@code s}; nothing enters the first or leaves the
   * last.
   */
  private final List<List<String>> entering = new ArrayList<>();

  private final Set<String> differentiated;
  private final Link forward;
  private final Link backward;

  /** Joins stages over two groups of the same pipeline ranks. */
  public StageBoundary(
      UnitGraph graph, List<List<Node>> stages, ProcessGroup activations, ProcessGroup gradients) {
    differentiated = graph.differentiated();
    forward = new Link(activations, 1);
    backward = new Link(gradients, -1);
    for (int stage = 0; stage <= stages.size(); stage++) {
      Set<String> read =
          nodes(stages.subList(stage, stages.size()))
              .flatMap(node -> node.inputs().stream())
              .collect(Collectors.toSet());
      entering.add(nodes(stages.subList(0, stage)).map(Node::name).filter(read::contains).toList());
    }
  }

  private static Stream<Node> nodes(List<List<Node>> stages) {
    return stages.stream().flatMap(List::stream);
  }

  @Override
  public void send(int stage, Pass pass, Map<String, Activation> edges) {
    List<Link.Item> items = new ArrayList<>();
    for (String name : entering.get(stage + 1)) {
      Activation edge = Objects.requireNonNull(edges.get(name), name);
      MaskState state = edge.maskState();
      items.add(new Link.Item(edge.values(), 0));
      items.add(new Link.Item(edge.mask(), state == null ? NO_MASK_STATE : state.ordinal()));
    }
    forward.send(items);
  }

  @Override
  public Map<String, Activation> receive(int stage, Pass pass) {
    Iterator<Link.Item> items = forward.receive(2 * entering.get(stage).size()).iterator();
    Map<String, Activation> edges = new HashMap<>();
    for (String name : entering.get(stage)) {
      INDArray values = Objects.requireNonNull(items.next().array(), name);
      Link.Item mask = items.next();
      MaskState state = mask.note() == NO_MASK_STATE ? null : MaskState.values()[mask.note()];
      edges.put(name, new Activation(values, mask.array(), state));
    }
    return edges;
  }

  @Override
  public void sendGradients(int stage, Pass pass, Map<String, INDArray> gradients) {
    backward.send(
        withGradients(stage).stream().map(name -> new Link.Item(gradients.get(name), 0)).toList());
  }

  @Override
  public Map<String, INDArray> receiveGradients(int stage, Pass pass) {
    List<String> names = withGradients(stage + 1);
    Iterator<Link.Item> items = backward.receive(names.size()).iterator();
    Map<String, INDArray> gradients = new HashMap<>();
    for (String name : names) {
      INDArray gradient = items.next().array();
      if (gradient != null) {
        gradients.put(name, gradient);
      }
    }
    return gradients;
  }

  private List<String> withGradients(int stage) {
    return entering.get(stage).stream().filter(differentiated::contains).toList();
  }

  @Override
  public void flush() {
    forward.flush();
    backward.flush();
  }
}
