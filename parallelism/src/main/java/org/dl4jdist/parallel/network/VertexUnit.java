package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.graph.FrozenVertex;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.graph.vertex.VertexIndices;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Any vertex that is not a layer, called as ComputationGraph calls it. */
final class VertexUnit extends InstanceUnit<VertexUnit.Hosted> {
  private final VertexBlueprint blueprint;

  /** A vertex, and the graph that it asks for the batch's size, inputs and masks. */
  record Hosted(GraphVertex vertex, Host host) {}

  @SuppressWarnings("serial") // Never saved.
  static final class Host extends ComputationGraph {
    private Batch batch = Batch.EMPTY;

    Host(ComputationGraphConfiguration configuration) {
      super(configuration);
    }

    @Override
    public int batchSize() {
      return Math.toIntExact(batch.examples());
    }

    @Override
    public INDArray getInput(int input) {
      return batch.feature(input);
    }

    @Override
    public @Nullable INDArray[] getInputMaskArrays() {
      @Nullable INDArray[] masks = new INDArray[getNumInputArrays()];
      for (int input = 0; input < masks.length; input++) {
        masks[input] = batch.featureMask(input);
      }
      return masks;
    }

    @Override
    public int getNumInputArrays() {
      return getConfiguration().getNetworkInputs().size();
    }
  }

  VertexUnit(VertexBlueprint blueprint, List<Slot> slots) {
    super(blueprint.name(), slots);
    this.blueprint = blueprint;
  }

  VertexBlueprint blueprint() {
    return blueprint;
  }

  @Override
  public boolean stopsGradient() {
    return blueprint.vertex() instanceof FrozenVertex;
  }

  @Override
  Hosted instantiate(@Nullable INDArray parameters) {
    Host host = new Host(blueprint.graph());
    GraphVertex vertex = blueprint.instantiate(host, parameters, false);
    vertex.setInputVertices(new VertexIndices[blueprint.inputs().size()]);
    return new Hosted(vertex, host);
  }

  @Override
  void setGradients(Hosted hosted, INDArray gradients) {
    hosted.vertex.setBackpropGradientsViewArray(gradients);
  }

  @Override
  void clear(Hosted hosted) {
    hosted.vertex.clear();
    hosted.host.batch = Batch.EMPTY;
  }

  @Override
  Activation forward(Hosted hosted, List<Activation> inputs, Pass pass) {
    if (pass.training() && blueprint.graph().getNetworkOutputs().contains(name())) {
      throw LayerUnit.noLoss(name());
    }
    Arena arena = pass.arena();
    GraphVertex vertex = hosted.vertex;
    hosted.host.batch = pass.batch();
    Pair<INDArray, MaskState> mask = mask(hosted, inputs);
    for (int i = 0; i < inputs.size(); i++) {
      vertex.setInput(i, inputs.get(i).values(), arena.forward());
    }
    return Activation.masked(
        arena.briefly(() -> arena.keep(vertex.doForward(pass.training(), arena.forward()))), mask);
  }

  private static @Nullable Pair<INDArray, MaskState> mask(Hosted hosted, List<Activation> inputs) {
    if (hosted.host.batch.featureMasks().stream().allMatch(Objects::isNull)) {
      return null;
    }
    @Nullable INDArray[] masks = new INDArray[inputs.size()];
    MaskState state = null;
    for (int i = 0; i < masks.length; i++) {
      masks[i] = inputs.get(i).mask();
      if (state == null || state == MaskState.Passthrough) {
        state = inputs.get(i).maskState();
      }
    }
    return hosted.vertex.feedForwardMaskArrays(masks, state, hosted.host.batchSize());
  }

  @Override
  Gradients backward(Hosted hosted, @Nullable INDArray gradient, Pass pass) {
    hosted.vertex.setEpsilon(gradient);
    INDArray[] toInputs = hosted.vertex.doBackward(false, pass.arena().backward()).getSecond();
    // A vertex may give several inputs the same array, and each may be overwritten.
    Set<INDArray> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    List<@Nullable INDArray> distinct = new ArrayList<>();
    for (INDArray toInput : toInputs) {
      distinct.add(toInput == null || seen.add(toInput) ? toInput : pass.arena().copy(toInput));
    }
    return new Gradients(distinct, 0);
  }
}
