package org.dl4jdist.parallel.zero;

import java.util.List;
import org.dl4jdist.parallel.data.Buckets;
import org.dl4jdist.parallel.network.Unit;

/**
 * What is sharded, and among whom.
 *
 * @param stage 1, 2 or 3
 * @param shards how many data ranks share one copy of the model: a number, {@link #ALL} or {@link
 *     #NODE}
 * @param buckets how gradients travel
 */
public record ZeroOptions(int stage, int shards, Buckets.Options buckets) {
  /** All data ranks share one copy. */
  public static final int ALL = 0;

  /** The data ranks of each node share one copy. */
  public static final int NODE = -1;

  /** From stage 2 on, whole buckets are what still costs memory, so by default they are smaller. */
  List<Bucket> group(List<Unit> units, long elementBytes, int ranks) {
    long bytes = elementBytes * units.stream().mapToLong(Unit::length).sum();
    return Bucket.group(
        units, buckets.bytesFor(stage == 1 ? bytes : bytes / 4) / elementBytes, ranks);
  }
}
