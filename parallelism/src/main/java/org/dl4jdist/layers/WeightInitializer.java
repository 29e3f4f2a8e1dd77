package org.dl4jdist.layers;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.deeplearning4j.nn.api.ParamInitializer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.dl4jdist.layers.kernel.Weight;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Lays out and initialises the parameters that a {@link ShardableLayer}'s kernel names. */
final class WeightInitializer implements ParamInitializer {
  static final WeightInitializer INSTANCE = new WeightInitializer();

  private WeightInitializer() {}

  @Override
  public long numParams(NeuralNetConfiguration conf) {
    return numParams(conf.getLayer());
  }

  @Override
  public long numParams(Layer layer) {
    return ((ShardableLayer) layer).storedWeights().stream().mapToLong(Weight::length).sum();
  }

  @Override
  public List<String> paramKeys(Layer layer) {
    return keys(layer, Weight.Role.values());
  }

  @Override
  public List<String> weightKeys(Layer layer) {
    return keys(layer, Weight.Role.MATRIX, Weight.Role.TABLE);
  }

  @Override
  public List<String> biasKeys(Layer layer) {
    return keys(layer, Weight.Role.BIAS);
  }

  @Override
  public boolean isWeightParam(Layer layer, String key) {
    return weightKeys(layer).contains(key);
  }

  @Override
  public boolean isBiasParam(Layer layer, String key) {
    return biasKeys(layer).contains(key);
  }

  @Override
  public Map<String, INDArray> init(
      NeuralNetConfiguration conf, INDArray flat, boolean initialize) {
    ShardableLayer layer = (ShardableLayer) conf.getLayer();
    List<Weight> weights = layer.storedWeights();
    Map<String, INDArray> views = Weight.views(weights, flat);
    for (Weight weight : weights) {
      conf.addVariable(weight.key());
      if (initialize) {
        fill(Objects.requireNonNull(views.get(weight.key())), weight, layer);
      }
    }
    return views;
  }

  @Override
  public Map<String, INDArray> getGradientsFromFlattened(
      NeuralNetConfiguration conf, INDArray flat) {
    return Weight.views(((ShardableLayer) conf.getLayer()).storedWeights(), flat);
  }

  private static void fill(INDArray view, Weight weight, ShardableLayer layer) {
    switch (weight.role()) {
      case BIAS -> view.assign(layer.getBiasInit());
      case GAIN -> view.assign(layer.getGainInit());
      case SHIFT -> view.assign(0);
      case MATRIX, TABLE, BORROWED -> {
        double fanIn = weight.role() == Weight.Role.MATRIX ? view.rows() : 1;
        INDArray vector = view.reshape('f', new long[] {view.length()});
        layer.getWeightInitFn().init(fanIn, view.columns(), view.shape(), 'f', vector);
      }
    }
  }

  private static List<String> keys(Layer layer, Weight.Role... roles) {
    return ((ShardableLayer) layer)
        .weights().stream()
            .filter(weight -> List.of(roles).contains(weight.role()))
            .map(Weight::key)
            .toList();
  }
}
