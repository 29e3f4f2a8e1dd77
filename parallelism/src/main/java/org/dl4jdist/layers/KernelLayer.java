package org.dl4jdist.layers;

import java.util.Objects;
import java.util.Set;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.BaseLayer;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.dl4jdist.layers.kernel.Context;
import org.dl4jdist.layers.kernel.Gradients;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.dl4jdist.layers.kernel.Matrices;
import org.dl4jdist.layers.kernel.TensorGroup;
import org.dl4jdist.layers.kernel.Weights;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Runs a whole kernel as a layer of a plain DL4J network. */
class KernelLayer extends BaseLayer<ShardableLayer> {
  private static final long serialVersionUID = 1;

  private transient Kernel.@Nullable Result saved;
  private transient @Nullable INDArray lentGradient;
  private boolean lentGradientIsDue;

  KernelLayer(NeuralNetConfiguration conf, DataType type) {
    super(conf, type);
  }

  @Override
  public void setInput(INDArray newInput, LayerWorkspaceMgr workspaces) {
    super.setInput(newInput, workspaces);
    saved = null;
    lentGradientIsDue = false;
  }

  @Override
  @SuppressWarnings("try")
  public INDArray activate(boolean training, LayerWorkspaceMgr workspaces) {
    // What the pass saves must last until the backward pass, as DL4J's activations do.
    try (MemoryWorkspace scope = workspaces.notifyScopeBorrowed(ArrayType.ACTIVATIONS)) {
      Kernel.Result result = forward(training, maskArray, null);
      saved = training ? result : null;
      return result.output();
    }
  }

  @Override
  public Pair<Gradient, INDArray> backpropGradient(INDArray epsilon, LayerWorkspaceMgr workspaces) {
    Kernel.Result result = saved != null ? saved : forward(true, maskArray, null);
    saved = null;
    Pair<Gradient, INDArray> gradients =
        backward(result, epsilon, new Gradients(gradientViews, Set.of()), workspaces);
    if (lentGradientIsDue) {
      Objects.requireNonNull(gradientViews.get(Kernels.MATRIX)).addi(lentGradient);
      lentGradientIsDue = false;
    }
    return gradients;
  }

  /** Returns where a layer that borrows this one's matrix adds its gradient of that. */
  @SuppressWarnings("try")
  final INDArray lentGradient() {
    if (lentGradient == null) {
      try (MemoryWorkspace none = Nd4j.getMemoryManager().scopeOutOfWorkspaces()) {
        lentGradient = getParam(Kernels.MATRIX).ulike();
      }
    }
    if (!lentGradientIsDue) {
      lentGradient.assign(0);
      lentGradientIsDue = true;
    }
    return lentGradient;
  }

  Weights weights() {
    return new Weights(params);
  }

  final Kernel.Result forward(
      boolean training, @Nullable INDArray mask, @Nullable INDArray labels) {
    assertInputSet(false);
    String name = layerConf().getLayerName();
    Context context =
        new Context(name, dataType, training, iterationCount, epochCount, mask, labels, 1);
    return layerConf().kernel(TensorGroup.ALONE).forward(input, weights(), context);
  }

  @SuppressWarnings("try")
  final Pair<Gradient, INDArray> backward(
      Kernel.Result result, INDArray epsilon, Gradients into, LayerWorkspaceMgr workspaces) {
    INDArray toInput = result.backward().run(epsilon, weights(), into, true);
    Gradient written = new DefaultGradient();
    gradientViews.forEach(written::setGradientFor);
    try (MemoryWorkspace scope = workspaces.notifyScopeBorrowed(ArrayType.ACTIVATION_GRAD)) {
      return new Pair<>(written, Matrices.copy(toInput));
    }
  }

  @Override
  public void clear() {
    super.clear();
    saved = null;
  }

  @Override
  public boolean isPretrainLayer() {
    return false;
  }
}
