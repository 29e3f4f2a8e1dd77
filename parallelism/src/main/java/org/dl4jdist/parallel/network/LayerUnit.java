package org.dl4jdist.parallel.network;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.api.layers.IOutputLayer;
import org.deeplearning4j.nn.api.layers.RecurrentLayer;
import org.deeplearning4j.nn.conf.layers.BaseLayer;
import org.deeplearning4j.nn.conf.layers.CenterLossOutputLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.layers.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Any DL4J layer, called as MultiLayerNetwork and ComputationGraph call it. */
class LayerUnit extends InstanceUnit<Layer> {
  private final LayerBlueprint blueprint;
  private final boolean copiesInput;
  private final SharedNoise.Source noise = new SharedNoise.Source();

  /** A recurrent layer's state at the start of a segment. */
  private final Map<Segment, Map<String, INDArray>> carried = new HashMap<>();

  private record Segment(int micro, int number) {}

  LayerUnit(LayerBlueprint blueprint, List<Slot> slots) {
    super(blueprint.name(), slots);
    this.blueprint = blueprint;
    var layer = blueprint.layer();
    boolean leavesInput =
        LayerConfigs.isStock(layer.getClass())
            && (layer instanceof SubsamplingLayer || (layer instanceof BaseLayer && length() > 0));
    this.copiesInput = !leavesInput;
  }

  final LayerBlueprint blueprint() {
    return blueprint;
  }

  @Override
  public final boolean stopsGradient() {
    return blueprint.stopsGradient();
  }

  @Override
  final Layer instantiate(@Nullable INDArray parameters) {
    var configuration = noise.copy(blueprint.layer(), name());
    OneRowLoss.install(configuration);
    return blueprint.instantiate(configuration, parameters, false);
  }

  @Override
  final void setGradients(Layer layer, INDArray gradients) {
    layer.setBackpropGradientsViewArray(gradients);
  }

  @Override
  final void clear(Layer layer) {
    layer.clear();
    layer.clearNoiseWeightParams();
  }

  @Override
  @Nullable Activation forward(Layer layer, List<Activation> inputs, Pass pass) {
    Activation input = inputs.get(0);
    Arena arena = pass.arena();
    enter(layer, pass);
    Pair<INDArray, MaskState> mask =
        input.mask() == null
            ? null
            : layer.feedForwardMaskArray(
                input.mask(), input.maskState(), Math.toIntExact(pass.batch().examples()));
    boolean isOutput = blueprint.output() >= 0;
    INDArray labelMask = isOutput ? pass.batch().labelMask(blueprint.output()) : null;
    if (labelMask != null) {
      layer.setMaskArray(labelMask);
    }
    INDArray values = copiesInput ? arena.copy(input.values()) : input.values();
    if (isOutput && pass.training()) {
      // A loss layer's backward pass runs its own forward pass.
      layer.setInput(values, arena.forward());
      lossOf(layer).setLabels(pass.batch().label(blueprint.output()));
      return null;
    }
    return Activation.masked(arena.briefly(() -> arena.keep(activate(layer, values, pass))), mask);
  }

  /** Tells a layer, and its noise, which pass it is in. */
  final void enter(Layer layer, Pass pass) {
    noise.enter(pass);
    layer.setIterationCount(pass.step().iteration());
    layer.setEpochCount(pass.step().epoch());
  }

  private INDArray activate(Layer layer, INDArray input, Pass pass) {
    LayerWorkspaceMgr memory = pass.arena().forward();
    int number = pass.step().segment();
    Layer inner = layer instanceof BaseWrapperLayer wrapper ? wrapper.getUnderlying() : layer;
    if (number == Pass.WHOLE_SERIES || !(inner instanceof RecurrentLayer recurrent)) {
      return layer.activate(input, pass.training(), memory);
    }
    Segment segment = new Segment(pass.micro(), number);
    recurrent.rnnClearPreviousState();
    if (number > 0) {
      recurrent.rnnSetPreviousState(carried.getOrDefault(segment, Map.of()));
      recurrent.rnnSetTBPTTState(carried.getOrDefault(segment, Map.of()));
    }
    INDArray output = recurrent.rnnActivateUsingStoredState(input, true, true, memory);
    carried.keySet().removeIf(other -> other.micro() == pass.micro() && !other.equals(segment));
    carried.put(new Segment(pass.micro(), number + 1), recurrent.rnnGetTBPTTState());
    return output;
  }

  @Override
  Gradients backward(Layer layer, @Nullable INDArray gradient, Pass pass) {
    noise.enter(pass);
    INDArray toInput = layer.backpropGradient(gradient, pass.arena().backward()).getSecond();
    double loss = blueprint.output() < 0 ? 0 : loss(lossOf(layer), pass);
    return new Gradients(Collections.singletonList(toInput), loss);
  }

  private double loss(IOutputLayer layer, Pass pass) {
    if (blueprint.inGraph()) {
      // A ComputationGraph's score ignores a mask that only the features have.
      layer.setMaskArray(pass.batch().labelMask(blueprint.output()));
    }
    double score = layer.computeScore(0, true, pass.arena().backward());
    boolean isSum =
        !blueprint.configuration().isMiniBatch()
            && layer instanceof org.deeplearning4j.nn.layers.BaseOutputLayer
            && !(blueprint.layer() instanceof CenterLossOutputLayer);
    return isSum ? score : score * pass.weight();
  }

  final IOutputLayer lossOf(Layer layer) {
    Layer inner = layer instanceof FrozenLayerWithBackprop frozen ? frozen.getInsideLayer() : layer;
    if (inner instanceof IOutputLayer loss) {
      return loss;
    }
    throw noLoss(name());
  }

  static IllegalStateException noLoss(String name) {
    return new IllegalStateException(
        "The network cannot be trained: its output '"
            + name
            + "' has no loss. End it with an OutputLayer or a LossLayer.");
  }
}
