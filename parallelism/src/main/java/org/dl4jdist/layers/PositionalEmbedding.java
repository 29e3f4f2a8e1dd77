package org.dl4jdist.layers;

import java.util.Map;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.nd4j.linalg.activations.impl.ActivationIdentity;

/** Adds a learned vector to each time step of a sequence. Dropout applies to the sum. */
public final class PositionalEmbedding extends ShardableLayer {
  private static final long serialVersionUID = 1;

  private int maxLength;

  private PositionalEmbedding() {}

  private PositionalEmbedding(Builder builder) {
    super(builder);
    maxLength = builder.maxLength;
    finish(builder);
  }

  /** Returns the most time steps that a sequence may have. */
  public int getMaxLength() {
    return maxLength;
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.positions(maxLength);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of("maxLength", maxLength);
  }

  @Override
  boolean cannotChangeWidth() {
    return true;
  }

  @Override
  void validate() {
    require(maxLength > 0, "needs a maxLength of at least 1");
  }

  /** Builds a {@link PositionalEmbedding}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    private int maxLength;

    /** Starts from the defaults. */
    public Builder() {
      super(new ActivationIdentity());
    }

    /** Sets the most time steps that a sequence may have. It has no default. */
    public Builder maxLength(int steps) {
      maxLength = steps;
      return this;
    }

    @Override
    public PositionalEmbedding build() {
      return new PositionalEmbedding(this);
    }
  }
}
