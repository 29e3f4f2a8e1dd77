package org.dl4jdist.layers;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.deeplearning4j.exception.DL4JInvalidConfigException;
import org.deeplearning4j.nn.api.ParamInitializer;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.memory.LayerMemoryReport;
import org.deeplearning4j.nn.conf.memory.MemoryReport;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.dl4jdist.layers.kernel.TensorGroup;
import org.dl4jdist.layers.kernel.Weight;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What this package's layers have in common. Each takes {@code [examples, features]}, or a sequence
 * in its {@linkplain #getFormat format}. It is not meant to be extended elsewhere.
 */
public abstract class ShardableLayer extends FeedForwardLayer {
  private static final long serialVersionUID = 1;

  private RNNFormat format = RNNFormat.NCW;

  ShardableLayer() {}

  ShardableLayer(Builder<?> builder) {
    super(builder);
    format = builder.format;
  }

  /** Returns how a sequence is laid out. */
  public RNNFormat getFormat() {
    return format;
  }

  /** Returns one rank's part of the layer's mathematics. Internal: not public API. */
  public final Kernel kernel(TensorGroup group) {
    return kernel(new Kernels(this, format, group));
  }

  abstract Kernel kernel(Kernels kernels);

  /** Returns the settings that the subclass adds, for comparing and printing. */
  abstract Map<String, Object> settings();

  /** Checks the settings, once the network's builder has filled in the sizes. */
  void validate() {}

  final void require(boolean condition, String problem) {
    if (!condition) {
      throw new DL4JInvalidConfigException(
          getClass().getSimpleName() + " '" + getLayerName() + "' " + problem);
    }
  }

  /** Returns the parameters that the layer stores, having checked its settings. */
  final List<Weight> storedWeights() {
    require(nIn > 0 && nOut > 0, "needs nIn and nOut: set them, or the network's input type");
    require(weightNoise == null, "does not support weight noise; use dropOut");
    require(nIn == nOut || !cannotChangeWidth(), "keeps its width, so nIn and nOut must be equal");
    validate();
    return weights();
  }

  /** As {@link #storedWeights}, but the sizes may be missing yet. */
  final List<Weight> weights() {
    return kernel(TensorGroup.ALONE).weights().stream()
        .filter(weight -> weight.role() != Weight.Role.BORROWED)
        .toList();
  }

  KernelLayer newLayer(NeuralNetConfiguration conf, DataType type) {
    return new KernelLayer(conf, type);
  }

  @Override
  public org.deeplearning4j.nn.api.Layer instantiate(
      NeuralNetConfiguration conf,
      Collection<TrainingListener> listeners,
      int index,
      INDArray parameters,
      boolean initialize,
      DataType type) {
    KernelLayer layer = newLayer(conf, type);
    layer.setListeners(listeners);
    layer.setIndex(index);
    layer.setParamsViewArray(parameters);
    layer.setParamTable(initializer().init(conf, parameters, initialize));
    Ties.introduce(layer);
    return layer;
  }

  @Override
  public ParamInitializer initializer() {
    return WeightInitializer.INSTANCE;
  }

  @Override
  public InputType getOutputType(int index, InputType input) {
    return input instanceof InputType.InputTypeRecurrent sequence
        ? InputType.recurrent(nOut, sequence.getTimeSeriesLength(), format)
        : InputType.feedForward(nOut);
  }

  @Override
  public void setNIn(InputType input, boolean override) {
    super.setNIn(input, override);
    if (input instanceof InputType.InputTypeRecurrent sequence) {
      format = sequence.getFormat();
    }
    if (nOut <= 0 && keepsWidth()) {
      nOut = nIn;
    }
  }

  /** Returns whether nOut may be left out, and is then nIn. */
  boolean keepsWidth() {
    return cannotChangeWidth();
  }

  /** Returns whether nOut must be nIn. */
  boolean cannotChangeWidth() {
    return false;
  }

  /** Ends a subclass's construction from a builder. */
  final void finish(Builder<?> builder) {
    if (keepsWidth()) {
      nIn = nIn > 0 ? nIn : nOut;
      nOut = nOut > 0 ? nOut : nIn;
    }
    initializeConstraints(builder);
  }

  @Override
  public @Nullable InputPreProcessor getPreProcessorForInputType(InputType input) {
    return input instanceof InputType.InputTypeRecurrent
        ? null
        : super.getPreProcessorForInputType(input);
  }

  @Override
  public LayerMemoryReport getMemoryReport(InputType input) {
    InputType output = getOutputType(-1, input);
    long parameters = initializer().numParams(this);
    long perExample = input.arrayElementsPerExample() + output.arrayElementsPerExample();
    return new LayerMemoryReport.Builder(layerName, getClass(), input, output)
        .standardMemory(parameters, getIUpdater().stateSize(parameters))
        .workingMemory(0, perExample, 0, 2 * perExample)
        .cacheMemory(MemoryReport.CACHE_MODE_ALL_ZEROS, MemoryReport.CACHE_MODE_ALL_ZEROS)
        .build();
  }

  @Override
  public final boolean equals(@Nullable Object other) {
    return other instanceof ShardableLayer layer
        && getClass().equals(layer.getClass())
        && super.equals(layer)
        && format == layer.format
        && settings().equals(layer.settings());
  }

  @Override
  public final int hashCode() {
    return Objects.hash(super.hashCode(), format, settings());
  }

  @Override
  public final String toString() {
    return "%s(name=%s, nIn=%d, nOut=%d, format=%s, %s)"
        .formatted(
            getClass().getSimpleName(), layerName, nIn, nOut, format, new TreeMap<>(settings()));
  }

  /**
   * The options of every layer in this package.
   *
   * @param <T> the layer's own builder
   */
  public abstract static class Builder<T extends Builder<T>> extends FeedForwardLayer.Builder<T> {
    private RNNFormat format = RNNFormat.NCW;

    Builder() {}

    /** For a layer that must not inherit the network's default activation. */
    Builder(IActivation activation) {
      activationFn = activation;
    }

    /** Sets how a sequence is laid out: NCW by default, or what the network's input type says. */
    @SuppressWarnings("unchecked")
    public T dataFormat(RNNFormat newFormat) {
      format = newFormat;
      return (T) this;
    }
  }
}
