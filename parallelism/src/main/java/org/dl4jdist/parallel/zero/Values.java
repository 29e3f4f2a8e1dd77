package org.dl4jdist.parallel.zero;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Where parameters live, and when the shards that other ranks have updated are gathered. */
interface Values {
  /** This rank's shard of a bucket, which the optimizer updates. */
  INDArray shard(Bucket bucket);

  /** The memory that the bucket's units compute with. It is valid after {@link #need}. */
  INDArray whole(Bucket bucket);

  /** Announces the buckets that the coming visits need, one for each visit. */
  default void begin(List<Bucket> order) {}

  /** Makes the next visit's bucket whole. */
  default void need(Bucket bucket) {}

  /** Says that all ranks have changed their shards of a bucket. */
  void changed(Bucket bucket);

  /** Waits for whatever {@link #changed} has started. */
  default void settle() {}
}
