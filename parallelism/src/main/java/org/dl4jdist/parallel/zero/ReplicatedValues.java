package org.dl4jdist.parallel.zero;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Spans;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Stages 1 and 2: every rank has all values. It updates its shard where it lies, and the shards are
 * gathered in place while the next bucket is updated.
 */
final class ReplicatedValues implements Values {
  private final List<INDArray> wholes;
  private final List<INDArray> shards;
  private final ProcessGroup group;
  private final Spans spans;
  private final List<Transfer> gathers = new ArrayList<>();

  ReplicatedValues(List<Bucket> buckets, List<INDArray> wholes, ProcessGroup group, Spans spans) {
    this.wholes = wholes;
    this.group = group;
    this.spans = spans;
    shards = buckets.stream().map(b -> b.shardOf(wholes.get(b.index()), group.rank())).toList();
  }

  @Override
  public INDArray shard(Bucket bucket) {
    return shards.get(bucket.index());
  }

  @Override
  public INDArray whole(Bucket bucket) {
    return wholes.get(bucket.index());
  }

  @Override
  public void changed(Bucket bucket) {
    gathers.add(Transfer.gather(group, bucket, this, spans));
  }

  @Override
  public void settle() {
    gathers.forEach(Transfer::await);
    gathers.clear();
  }
}
