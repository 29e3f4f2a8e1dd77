package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BaseLayer;
import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.Cnn3DLossLayer;
import org.deeplearning4j.nn.conf.layers.CnnLossLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.conf.layers.RnnLossLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.conf.weightnoise.IWeightNoise;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.impl.ActivationRReLU;
import org.nd4j.linalg.lossfunctions.ILossFunction;

/** Looks through the layers that DL4J wraps around other layers. */
final class LayerConfigs {
  private LayerConfigs() {}

  /** Returns a layer and the layers inside it, outermost first. */
  static List<Layer> chain(Layer layer) {
    List<Layer> chain = new ArrayList<>();
    for (Layer link = layer; link != null; link = inside(link)) {
      chain.add(link);
    }
    return chain;
  }

  /** Returns the layer that does the work. */
  static Layer innermost(Layer layer) {
    List<Layer> chain = chain(layer);
    return chain.get(chain.size() - 1);
  }

  private static @Nullable Layer inside(Layer layer) {
    if (layer instanceof BaseWrapperLayer wrapper) {
      return wrapper.getUnderlying();
    }
    if (layer instanceof FrozenLayer frozen) {
      return frozen.getLayer();
    }
    return layer instanceof Bidirectional both ? both.getFwd() : null;
  }

  /**
   * Returns a copy that shares no state of a pass with the original. DL4J keeps dropout masks and
   * random slopes in the configuration, and its own {@code clone} stops at a wrapper.
   *
   * @param noise may replace the weight noise
   */
  static Layer privateCopy(Layer layer, UnaryOperator<IWeightNoise> noise) {
    Layer copy = layer.clone();
    if (copy.getIDropout() != null) {
      copy.setIDropout(copy.getIDropout().clone());
    }
    if (copy instanceof BaseWrapperLayer wrapper) {
      wrapper.setUnderlying(privateCopy(wrapper.getUnderlying(), noise));
    } else if (copy instanceof FrozenLayer frozen) {
      Fields.set(frozen, "layer", privateCopy(frozen.getLayer(), noise));
    } else if (copy instanceof Bidirectional both) {
      both.setFwd(privateCopy(both.getFwd(), noise));
      both.setBwd(privateCopy(both.getBwd(), noise));
    } else if (copy instanceof BaseLayer base) {
      if (base.getActivationFn() instanceof ActivationRReLU random) {
        base.setActivationFn(new ActivationRReLU(random.getL(), random.getU()));
      }
      if (base.getWeightNoise() != null) {
        base.setWeightNoise(noise.apply(base.getWeightNoise()));
      }
    } else if (copy instanceof ActivationLayer plain
        && plain.getActivationFn() instanceof ActivationRReLU random) {
      plain.setActivationFn(new ActivationRReLU(random.getL(), random.getU()));
    }
    return copy;
  }

  /** Returns a layer's loss function, if it has one. */
  static @Nullable ILossFunction lossOf(Layer layer) {
    if (layer instanceof BaseOutputLayer output) {
      return output.getLossFn();
    }
    if (layer instanceof LossLayer loss) {
      return loss.getLossFn();
    }
    if (layer instanceof RnnLossLayer loss) {
      return loss.getLossFn();
    }
    if (layer instanceof CnnLossLayer loss) {
      return loss.getLossFn();
    }
    return layer instanceof Cnn3DLossLayer loss ? loss.getLossFn() : null;
  }

  /** Returns whether DL4J itself ships the class. */
  static boolean isStock(Class<?> type) {
    String name = type.getName();
    return name.startsWith("org.deeplearning4j.") || name.startsWith("org.nd4j.");
  }
}
