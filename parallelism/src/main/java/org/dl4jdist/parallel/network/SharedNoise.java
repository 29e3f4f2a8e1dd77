package org.dl4jdist.parallel.network;

import java.util.Objects;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.weightnoise.IWeightNoise;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Weight noise that is the same on all ranks and micro-batches of a step. One process draws noisy
 * weights once for the whole batch, and a draw for each share would have another distribution.
 */
@SuppressWarnings("serial") // It lives only in private copies of layers, which are never saved.
final class SharedNoise implements IWeightNoise {
  private final IWeightNoise noise;
  private final String name;
  private final Source source;

  /** Knows which pass a unit is running. */
  static final class Source {
    private @Nullable Pass pass;
    private int made;

    void enter(Pass newPass) {
      pass = newPass;
    }

    /**
     * Returns a copy of a layer in which each weight noise is shared, and draws its own numbers.
     */
    org.deeplearning4j.nn.conf.layers.Layer copy(
        org.deeplearning4j.nn.conf.layers.Layer layer, String unit) {
      made = 0;
      return LayerConfigs.privateCopy(
          layer, noise -> new SharedNoise(noise, unit + "_" + made++, this));
    }
  }

  private SharedNoise(IWeightNoise noise, String name, Source source) {
    this.noise = noise;
    this.name = name;
    this.source = source;
  }

  @Override
  public INDArray getParameter(
      Layer layer, String key, int iteration, int epoch, boolean train, LayerWorkspaceMgr memory) {
    var random = Nd4j.getRandom();
    long root = random.rootState();
    long node = random.nodeState();
    Objects.requireNonNull(source.pass).seedRandomForWholeStep(name + "_" + key);
    try {
      return noise.getParameter(layer, key, iteration, epoch, train, memory);
    } finally {
      random.setStates(root, node);
    }
  }

  @Override
  public SharedNoise clone() {
    return new SharedNoise(noise.clone(), name, source);
  }
}
