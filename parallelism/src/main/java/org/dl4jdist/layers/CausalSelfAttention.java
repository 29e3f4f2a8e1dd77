package org.dl4jdist.layers;

import java.util.Map;
import org.deeplearning4j.nn.conf.dropout.Dropout;
import org.deeplearning4j.nn.conf.dropout.IDropout;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.nd4j.linalg.activations.impl.ActivationIdentity;

/**
 * Multi-head self-attention in which a time step sees itself and the live steps before it. Tensor
 * parallelism splits it by heads.
 *
 * <p>By default it is half a transformer block: {@code x + attention(dropout(layerNorm(x)))}. It
 * keeps no state between calls, so {@code rnnTimeStep} does not see earlier steps.
 */
public final class CausalSelfAttention extends ShardableLayer {
  private static final long serialVersionUID = 1;

  private int heads = 1;
  private boolean residual = true;
  private double attentionDropOut = 1;

  private CausalSelfAttention() {}

  private CausalSelfAttention(Builder builder) {
    super(builder);
    heads = builder.heads;
    residual = builder.residual;
    attentionDropOut = builder.attentionDropOut;
    require(heads > 0, "needs at least 1 head");
    finish(builder);
  }

  /** Returns the number of heads. */
  public int getHeads() {
    return heads;
  }

  /** Returns whether the layer normalises its input, and adds it to the result. */
  public boolean isResidual() {
    return residual;
  }

  /** Returns the probability of keeping an attention weight in training. */
  public double getAttentionDropOut() {
    return attentionDropOut;
  }

  @Override
  Kernel kernel(Kernels kernels) {
    IDropout dropout =
        attentionDropOut > 0 && attentionDropOut < 1 ? new Dropout(attentionDropOut) : null;
    return kernels.attention(heads, dropout, residual, LayerNorm.DEFAULT_EPSILON);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of("heads", heads, "residual", residual, "attentionDropOut", attentionDropOut);
  }

  @Override
  boolean keepsWidth() {
    return true;
  }

  @Override
  void validate() {
    require(
        heads > 0 && nOut % heads == 0,
        "cannot divide its width of " + nOut + " among " + heads + " heads");
    require(!residual || nIn == nOut, "needs nIn equal to nOut, or residual(false)");
    require(attentionDropOut >= 0 && attentionDropOut <= 1, "needs an attentionDropOut of 0 to 1");
  }

  /** Builds a {@link CausalSelfAttention}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    private int heads = 1;
    private boolean residual = true;
    private double attentionDropOut = 1;

    /** Starts from the defaults. */
    public Builder() {
      super(new ActivationIdentity());
    }

    /** Sets the number of heads, which must divide nOut: 1 by default. */
    public Builder nHeads(int count) {
      heads = count;
      return this;
    }

    /** With false, leaves out the normalisation and the addition, for a graph that has its own. */
    public Builder residual(boolean wanted) {
      residual = wanted;
      return this;
    }

    /** Sets the probability of keeping an attention weight. As in DL4J, 0 means no dropout. */
    public Builder attentionDropOut(double retainProbability) {
      attentionDropOut = retainProbability;
      return this;
    }

    @Override
    public CausalSelfAttention build() {
      return new CausalSelfAttention(this);
    }
  }
}
