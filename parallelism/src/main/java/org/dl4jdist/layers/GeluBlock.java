package org.dl4jdist.layers;

import java.util.Map;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.nd4j.linalg.activations.impl.ActivationIdentity;

/**
 * A transformer's feed-forward part: a wide hidden layer with GELU (the tanh form, as in GPT-2),
 * and a projection back. Tensor parallelism splits it by hidden units.
 *
 * <p>By default it is half a transformer block: {@code x + mlp(dropout(layerNorm(x)))}.
 */
public final class GeluBlock extends ShardableLayer {
  private static final long serialVersionUID = 1;
  private static final int DEFAULT_EXPANSION = 4;

  private long hiddenSize;
  private boolean residual = true;

  private GeluBlock() {}

  private GeluBlock(Builder builder) {
    super(builder);
    hiddenSize = builder.hiddenSize;
    residual = builder.residual;
    finish(builder);
  }

  /** Returns the number of hidden units. */
  public long getHiddenSize() {
    return hiddenSize == 0 ? DEFAULT_EXPANSION * nIn : hiddenSize;
  }

  /** Returns whether the layer normalises its input, and adds it to the result. */
  public boolean isResidual() {
    return residual;
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.geluBlock(getHiddenSize(), residual, LayerNorm.DEFAULT_EPSILON);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of("hiddenSize", getHiddenSize(), "residual", residual);
  }

  @Override
  boolean keepsWidth() {
    return true;
  }

  @Override
  void validate() {
    require(hiddenSize >= 0, "cannot have " + hiddenSize + " hidden units");
    require(!residual || nIn == nOut, "needs nIn equal to nOut, or residual(false)");
  }

  /** Builds a {@link GeluBlock}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    private long hiddenSize;
    private boolean residual = true;

    /** Starts from the defaults. */
    public Builder() {
      super(new ActivationIdentity());
    }

    /** Sets the number of hidden units: four times nIn by default. */
    public Builder hiddenSize(long units) {
      hiddenSize = units;
      return this;
    }

    /** With false, leaves out the normalisation and the addition, for a graph that has its own. */
    public Builder residual(boolean wanted) {
      residual = wanted;
      return this;
    }

    @Override
    public GeluBlock build() {
      return new GeluBlock(this);
    }
  }
}
