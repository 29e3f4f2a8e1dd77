package org.dl4jdist.parallel.zero;

import java.util.List;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Transfer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Where parameters live, and when the shards that other ranks have updated are gathered. */
abstract class Values {
  private final List<INDArray> wholes;
  private final List<INDArray> shards;
  private final ProcessGroup group;
  private final Spans spans;

  /** Takes a whole and a shard for each bucket. */
  Values(List<INDArray> wholes, List<INDArray> shards, ProcessGroup group, Spans spans) {
    this.wholes = wholes;
    this.shards = shards;
    this.group = group;
    this.spans = spans;
  }

  /** This rank's shard of a bucket, which the optimizer updates. */
  final INDArray shard(Bucket bucket) {
    return shards.get(bucket.index());
  }

  /** The memory that the bucket's units compute with. It is valid after {@link #need}. */
  final INDArray whole(Bucket bucket) {
    return wholes.get(bucket.index());
  }

  /** Starts to gather a bucket's values from the ranks' shards. */
  final Transfer gather(Bucket bucket) {
    return new Transfer(
        "parameters",
        spans,
        () -> group.allGatherAsync(whole(bucket), shard(bucket), bucket.counts())::await);
  }

  /** Announces the buckets that the coming visits need, one for each visit. */
  void begin(List<Bucket> order) {}

  /** Makes the next visit's bucket whole. */
  void need(Bucket bucket) {}

  /** Says that all ranks have changed their shards of a bucket. */
  abstract void changed(Bucket bucket);

  /** Waits for whatever {@link #changed} has started. */
  void settle() {}
}
