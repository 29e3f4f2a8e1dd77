package org.dl4jdist.parallel.network;

import java.util.List;
import java.util.Objects;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.layers.IOutputLayer;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A SameDiffOutputLayer. Its author chose whether the loss is a sum or a mean over the examples,
 * and shares of a batch add up differently for each. Giving the layer every example twice tells
 * which.
 */
final class UserLossUnit extends LayerUnit {
  private static final double TOLERANCE = 1e-3;

  private enum Reduction {
    UNKNOWN,
    SUM,
    MEAN
  }

  private Reduction reduction = Reduction.UNKNOWN;

  UserLossUnit(LayerBlueprint blueprint, List<Slot> slots) {
    super(blueprint, slots);
  }

  @Override
  Gradients backward(Layer layer, @Nullable INDArray gradient, Pass pass) {
    if (reduction == Reduction.UNKNOWN && pass.weight() < 1) {
      reduction = probe(lossOf(layer), pass);
    }
    Gradients result = super.backward(layer, gradient, pass);
    if (reduction != Reduction.MEAN) {
      return result;
    }
    if (trainable()) {
      gradients().muli(pass.weight());
    }
    INDArray toInput = Objects.requireNonNull(result.toInputs().get(0)).muli(pass.weight());
    return new Gradients(List.of(toInput), result.loss() * pass.weight());
  }

  private Reduction probe(IOutputLayer layer, Pass pass) {
    LayerWorkspaceMgr memory = pass.arena().backward();
    INDArray input = layer.input();
    INDArray labels = layer.getLabels();
    // DL4J divides the author's loss by the number of examples.
    double once = layer.computeScore(0, true, memory);
    layer.setInput(Nd4j.concat(0, input, input), memory);
    layer.setLabels(labels == null ? null : Nd4j.concat(0, labels, labels));
    double ratio = layer.computeScore(0, true, memory) / once;
    layer.setInput(input, memory);
    layer.setLabels(labels);
    if (!Double.isFinite(ratio)) {
      return Reduction.UNKNOWN;
    }
    if (Math.abs(ratio - 1) < TOLERANCE) {
      return Reduction.SUM;
    }
    if (Math.abs(ratio - 0.5) < TOLERANCE) {
      return Reduction.MEAN;
    }
    throw new IllegalStateException(
        "The loss of layer '"
            + name()
            + "' is neither a sum nor a mean over the examples, so shares of a batch cannot give"
            + " its gradient. Make it one of the two.");
  }
}
