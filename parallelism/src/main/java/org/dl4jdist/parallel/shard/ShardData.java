package org.dl4jdist.parallel.shard;

import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A shard together with memory for it: a parameter's values, its gradient or a slot of its state.
 *
 * @param shard which elements
 * @param vector a contiguous vector in the shard's layout, usually a view of a larger one
 */
public record ShardData(Shard shard, INDArray vector) {

  /** Checks that the vector fits the shard. */
  public ShardData {
    if (vector.length() != shard.length() || vector.dataType() != shard.parameter().type()) {
      throw new IllegalArgumentException(
          String.format(
              "%s needs %d %s elements, not %d %s",
              shard, shard.length(), shard.parameter().type(), vector.length(), vector.dataType()));
    }
  }

  /** New memory for a shard, filled with zeros. */
  public static ShardData zeros(Shard shard) {
    return new ShardData(shard, Vectors.zeros(shard.parameter().type(), shard.length()));
  }

  /** A view of the positions from {@code from} up to {@code to}. */
  public ShardData slice(long from, long to) {
    return new ShardData(shard.slice(from, to), Vectors.range(vector, from, to));
  }

  /** Copies the elements that both shards have, whatever their boxes, and leaves the rest. */
  public void copyTo(ShardData target) {
    shard.forEachRun(
        target.shard, (from, to, length) -> Vectors.copy(vector, from, target.vector, to, length));
  }

  /** A view in the shape of the shard's only box. */
  public INDArray shaped() {
    if (shard.boxes().size() != 1) {
      throw new IllegalStateException(shard + " is not one box");
    }
    return vector.reshape(shard.parameter().order(), shard.boxes().get(0).sizes());
  }
}
