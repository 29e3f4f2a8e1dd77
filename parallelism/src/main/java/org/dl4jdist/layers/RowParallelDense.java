package org.dl4jdist.layers;

import java.util.Map;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;

/**
 * A dense layer that tensor parallelism splits by inputs: each rank has some rows of the matrix,
 * and one all-reduce sums their products.
 */
public final class RowParallelDense extends ShardableLayer {
  private static final long serialVersionUID = 1;

  private RowParallelDense() {}

  private RowParallelDense(Builder builder) {
    super(builder);
    finish(builder);
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.rowDense(true, false);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of();
  }

  /** Builds a {@link RowParallelDense}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    /** Starts from the defaults. */
    public Builder() {}

    @Override
    public RowParallelDense build() {
      return new RowParallelDense(this);
    }
  }
}
