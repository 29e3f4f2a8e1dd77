package org.dl4jdist.parallel.optimizer;

import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A holding that this rank updates, and the place where its gradient arrives. */
public final class Part {
  private final Holding holding;
  private final INDArray gradient;
  private @Nullable Kernel kernel;

  /**
   * Pairs a holding with its gradient.
   *
   * @param gradient a contiguous vector in the holding's layout, which has the sum over all ranks
   *     and micro-batches by the time of the update. The update may overwrite it.
   */
  public Part(Holding holding, INDArray gradient) {
    if (gradient.length() != holding.values().length()) {
      throw new IllegalArgumentException(
          holding.shard() + " cannot have a gradient of " + gradient.length() + " elements");
    }
    this.holding = holding;
    this.gradient = gradient;
  }

  /** What is updated. */
  public Holding holding() {
    return holding;
  }

  /** Where the gradient arrives. */
  public INDArray gradient() {
    return gradient;
  }

  /** A view of the positions from {@code from} up to {@code to}. */
  public Part slice(long from, long to) {
    return new Part(holding.slice(from, to), Vectors.range(gradient, from, to));
  }

  UpdateRule rule() {
    return holding.parameter().rule();
  }

  boolean isUpdated() {
    return rule().role().isUpdated() && !gradient.isEmpty();
  }

  Kernel kernel(Tiles tiles) {
    if (kernel == null) {
      kernel = FusedKernel.supports(this) ? new FusedKernel(this, tiles) : new Nd4jKernel(this);
    }
    return kernel;
  }
}
