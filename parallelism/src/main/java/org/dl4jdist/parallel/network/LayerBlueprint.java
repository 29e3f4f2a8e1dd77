package org.dl4jdist.parallel.network;

import java.util.List;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.api.layers.LayerConstraint;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.samediff.AbstractSameDiffLayer;
import org.deeplearning4j.nn.conf.layers.samediff.SameDiffOutputLayer;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A DL4J layer of either kind of network.
 *
 * @param index the layer's or vertex's number
 * @param frozen whether the live layer is frozen, which its configuration need not say
 * @param output the layer's place among the network's outputs, or -1
 * @param inGraph whether the network is a ComputationGraph
 */
record LayerBlueprint(
    String name,
    String prefix,
    int index,
    List<String> inputs,
    NeuralNetConfiguration configuration,
    @Nullable InputPreProcessor preprocessor,
    DataType type,
    boolean frozen,
    int output,
    boolean inGraph)
    implements Blueprint {

  Layer layer() {
    return configuration.getLayer();
  }

  @Override
  public long length() {
    return layer().initializer().numParams(configuration);
  }

  @Override
  public Trainable instantiate(@Nullable INDArray parameters, boolean initialize) {
    return instantiate(layer(), parameters, initialize);
  }

  /** Returns an instance of this layer, or of a copy of its configuration. */
  org.deeplearning4j.nn.api.Layer instantiate(
      Layer layer, @Nullable INDArray parameters, boolean initialize) {
    NeuralNetConfiguration own = configuration.clone();
    own.setLayer(layer);
    var instance = layer.instantiate(own, List.of(), index, parameters, initialize, type);
    return frozen && !(layer instanceof FrozenLayer)
        ? new org.deeplearning4j.nn.layers.FrozenLayer(instance)
        : instance;
  }

  @Override
  public Node node(List<Slot> slots) {
    Layer shown = layer();
    if (frozen && !(shown instanceof FrozenLayer)) {
      shown = new FrozenLayer(layer());
      shown.setLayerName(layer().getLayerName());
    }
    return new Node(unit(slots), inputs, shown, preprocessor);
  }

  private Unit unit(List<Slot> slots) {
    if (DenseUnit.supports(this)) {
      return new DenseUnit(this, slots);
    }
    if (ConvolutionUnit.supports(this)) {
      return new ConvolutionUnit(this, slots);
    }
    return layer() instanceof SameDiffOutputLayer
        ? new UserLossUnit(this, slots)
        : new LayerUnit(this, slots);
  }

  LayerBlueprint asFrozen() {
    return new LayerBlueprint(
        name, prefix, index, inputs, configuration, preprocessor, type, true, -1, inGraph);
  }

  /** Returns whether backward ends here. */
  boolean stopsGradient() {
    return frozen || layer() instanceof FrozenLayer;
  }

  @Override
  public String description() {
    return LayerConfigs.chain(LayerConfigs.privateCopy(layer(), noise -> noise))
        + (frozen ? " frozen" : "")
        + " reading "
        + inputs
        + (preprocessor == null ? "" : " through " + preprocessor.getClass().getName());
  }

  @Override
  public boolean scoresRegularization() {
    return !hasZeroGradient()
        && !(LayerConfigs.innermost(layer()) instanceof AbstractSameDiffLayer);
  }

  @Override
  public List<BaseConstraint> constraints(String key) {
    List<LayerConstraint> all = LayerConfigs.innermost(layer()).getConstraints();
    if (all == null || stopsGradient() || hasZeroGradient()) {
      return List.of();
    }
    // Each Bidirectional puts a letter for the direction before the inner layer's key.
    long letters =
        LayerConfigs.chain(layer()).stream().filter(Bidirectional.class::isInstance).count();
    String inner = key.substring((int) letters);
    return all.stream()
        .filter(BaseConstraint.class::isInstance)
        .map(BaseConstraint.class::cast)
        .filter(constraint -> constraint.getParams().contains(inner))
        .toList();
  }

  @Override
  public boolean hasZeroGradient() {
    return layer() instanceof FrozenLayerWithBackprop;
  }
}
