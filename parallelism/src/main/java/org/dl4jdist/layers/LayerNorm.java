package org.dl4jdist.layers;

import java.util.Map;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.nd4j.linalg.activations.impl.ActivationIdentity;

/**
 * Normalises the features of each example, or of each time step, to a mean of 0 and a variance of
 * 1, then applies a learned gain ({@code gamma}) and shift ({@code beta}). Neither is regularized,
 * and the layer ignores dropout.
 */
public final class LayerNorm extends ShardableLayer {
  static final double DEFAULT_EPSILON = 1e-5;
  private static final long serialVersionUID = 1;

  private double epsilon = DEFAULT_EPSILON;

  private LayerNorm() {}

  private LayerNorm(Builder builder) {
    super(builder);
    epsilon = builder.epsilon;
    finish(builder);
  }

  /** Returns what is added to the variance. */
  public double getEpsilon() {
    return epsilon;
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.layerNorm(epsilon);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of("epsilon", epsilon);
  }

  @Override
  boolean cannotChangeWidth() {
    return true;
  }

  @Override
  void validate() {
    require(epsilon > 0, "needs an epsilon above 0");
  }

  /** Builds a {@link LayerNorm}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    private double epsilon = DEFAULT_EPSILON;

    /** Starts from the defaults. */
    public Builder() {
      super(new ActivationIdentity());
    }

    /** Sets what is added to the variance: 1e-5 by default. */
    public Builder epsilon(double newEpsilon) {
      epsilon = newEpsilon;
      return this;
    }

    @Override
    public LayerNorm build() {
      return new LayerNorm(this);
    }
  }
}
