package org.dl4jdist.cli;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.preprocessor.FeedForwardToCnnPreProcessor;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;

/** How many values one example has on each edge of a network. A configuration may not say. */
final class EdgeSizes {
  private EdgeSizes() {}

  /**
   * Returns the sizes by the edges' names, or nothing if the size of an input is not known.
   *
   * @param shapes one example of each input, as the user wrote it; empty to ask the first layers
   */
  static Optional<Map<String, Long>> of(Network<?> network, List<String> shapes) {
    UnitGraph graph = network.graph();
    if (!shapes.isEmpty() && shapes.size() != graph.inputs().size()) {
      throw new IllegalArgumentException(
          "give --input once for each of the model's " + graph.inputs().size() + " inputs");
    }
    InputType[] inputs =
        shapes.isEmpty()
            ? graph.inputs().stream()
                .flatMap(name -> guess(graph, name).stream())
                .toArray(InputType[]::new)
            : shapes.stream().map(EdgeSizes::parse).toArray(InputType[]::new);
    if (inputs.length < graph.inputs().size()) {
      return Optional.empty();
    }
    try {
      return Optional.of(propagate(network, inputs));
    } catch (RuntimeException e) {
      if (shapes.isEmpty()) {
        return Optional.empty();
      }
      throw new IllegalArgumentException(
          "--input " + String.join(" ", shapes) + " does not fit the model: " + e.getMessage(), e);
    }
  }

  private static Map<String, Long> propagate(Network<?> network, InputType[] inputs) {
    UnitGraph graph = network.graph();
    Map<String, Long> sizes = new HashMap<>();
    if (network.model() instanceof MultiLayerNetwork sequence) {
      List<InputType> types =
          sequence.getLayerWiseConfigurations().getLayerActivationTypes(inputs[0]);
      sizes.put(graph.inputs().get(0), inputs[0].arrayElementsPerExample());
      for (int i = 0; i < types.size(); i++) {
        sizes.put(graph.nodes().get(i).name(), types.get(i).arrayElementsPerExample());
      }
    } else {
      ((ComputationGraph) network.model())
          .getConfiguration()
          .getLayerActivationTypes(inputs)
          .forEach((name, type) -> sizes.put(name, type.arrayElementsPerExample()));
    }
    return sizes;
  }

  private static Optional<InputType> guess(UnitGraph graph, String input) {
    return graph.nodes().stream()
        .filter(node -> node.inputs().equals(List.of(input)))
        .flatMap(node -> readBy(node).stream())
        .findFirst();
  }

  private static Optional<InputType> readBy(Node node) {
    if (node.preprocessor() instanceof FeedForwardToCnnPreProcessor image) {
      return Optional.of(
          InputType.convolutional(
              image.getInputHeight(), image.getInputWidth(), image.getNumChannels()));
    } else if (node.preprocessor() != null) {
      return Optional.empty();
    } else if (node.layer() instanceof DenseLayer dense) {
      return Optional.of(InputType.feedForward(dense.getNIn()));
    } else if (node.layer() instanceof OutputLayer output) {
      return Optional.of(InputType.feedForward(output.getNIn()));
    }
    return node.layer() instanceof EmbeddingLayer
        ? Optional.of(InputType.feedForward(1))
        : Optional.empty();
  }

  private static InputType parse(String shape) {
    if (!shape.matches("(?i)[1-9]\\d{0,8}([x,][1-9]\\d{0,8}){0,2}")) {
      throw new IllegalArgumentException(
          "--input takes FEATURES, FEATURESxSTEPS or CHANNELSxHEIGHTxWIDTH, not '" + shape + "'");
    }
    long[] sizes = Arrays.stream(shape.split("\\D")).mapToLong(Long::parseLong).toArray();
    return switch (sizes.length) {
      case 1 -> InputType.feedForward(sizes[0]);
      case 2 -> InputType.recurrent(sizes[0], sizes[1]);
      default -> InputType.convolutional(sizes[1], sizes[2], sizes[0]);
    };
  }
}
