package org.dl4jdist.parallel.zero;

import java.util.Arrays;
import java.util.List;
import org.dl4jdist.parallel.data.Buckets;
import org.dl4jdist.parallel.data.GradientHook;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;

/**
 * What a data rank keeps of some units, and what it sends in a step of one micro-batch, in bytes.
 * It follows from the same buckets that training would make.
 */
public record Footprint(long values, long gradients, long state, long sent) {
  private static final Buckets.Options DEFAULT =
      new Buckets.Options(0, true, GradientHook.ALL_REDUCE);

  /**
   * Predicts a footprint.
   *
   * @param stage the stage of ZeRO; plain data parallelism is 0, with one shard
   * @param shards how many ranks share one copy of the model
   * @param replicas how many copies there are
   */
  public static Footprint of(
      List<Unit> units, long elementBytes, int stage, int shards, int replicas) {
    List<Bucket> all = new ZeroOptions(stage, shards, DEFAULT).group(units, elementBytes, shards);
    List<Bucket> trainable = all.stream().filter(Bucket::trainable).toList();
    long values = stage == 3 ? inTurns(all) : length(all);
    long gradients = stage == 0 ? length(all) : stage == 1 ? length(trainable) : inTurns(trainable);
    long state =
        units.stream().flatMap(unit -> unit.slots().stream()).mapToLong(Footprint::stateOf).sum();
    // Backward gathers again all but the buckets that forward has left in the buffers.
    long gathered =
        stage == 3
            ? length(all) + length(all.subList(0, Math.max(0, all.size() - Memory.BUFFERS)))
            : length(trainable);
    double sent =
        (length(trainable) + gathered) * (shards - 1.0) / shards
            + 2.0 * length(trainable) / shards * (replicas - 1) / replicas;
    return new Footprint(
        values * elementBytes,
        gradients * elementBytes,
        state * elementBytes / shards,
        Math.round(sent * elementBytes));
  }

  private static long stateOf(Slot slot) {
    return slot.length() * slot.parameter().rule().stateSlots();
  }

  private static long length(List<Bucket> buckets) {
    return buckets.stream().mapToLong(Bucket::length).sum();
  }

  /** The largest shard of each bucket, and the buffers that whole buckets take turns in. */
  private static long inTurns(List<Bucket> buckets) {
    return buckets.stream().mapToLong(bucket -> bucket.parts().count(0)).sum()
        + Arrays.stream(Memory.bufferLengths(buckets)).sum();
  }
}
