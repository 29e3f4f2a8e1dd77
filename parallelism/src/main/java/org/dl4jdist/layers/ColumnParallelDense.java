package org.dl4jdist.layers;

import java.util.Map;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;

/**
 * A dense layer that tensor parallelism splits by outputs: each rank has some columns of the
 * matrix. If a {@link RowParallelDense} alone reads it, the outputs are never gathered. Its
 * activation must be element-wise.
 */
public final class ColumnParallelDense extends ShardableLayer {
  private static final long serialVersionUID = 1;

  private ColumnParallelDense() {}

  private ColumnParallelDense(Builder builder) {
    super(builder);
    finish(builder);
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.columnDense(true, false);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of();
  }

  /** Builds a {@link ColumnParallelDense}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    /** Starts from the defaults. */
    public Builder() {}

    @Override
    public ColumnParallelDense build() {
      return new ColumnParallelDense(this);
    }
  }
}
