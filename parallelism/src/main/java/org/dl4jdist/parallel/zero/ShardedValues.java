package org.dl4jdist.parallel.zero;

import java.util.Arrays;
import java.util.List;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Spans;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Stage 3: a rank keeps only its shard of the values. A bucket is gathered into one of two buffers
 * while the bucket before it computes, and lasts until that buffer is needed again; so the two
 * buckets at the turn from forward to backward are gathered once.
 */
final class ShardedValues implements Values {
  private static final int NONE = -1;

  private final List<INDArray> wholes;
  private final List<INDArray> shards;
  private final ProcessGroup group;
  private final Spans spans;

  /** For each buffer, the bucket that is in it or on its way there. */
  private final int[] resident = new int[Memory.BUFFERS];

  private final @Nullable Transfer[] arriving = new Transfer[Memory.BUFFERS];
  private List<Bucket> order = List.of();
  private int visits;

  ShardedValues(List<Bucket> buckets, Memory memory, ProcessGroup group, Spans spans) {
    this.group = group;
    this.spans = spans;
    wholes = memory.takingTurns(buckets);
    shards = buckets.stream().map(b -> memory.zeros(b.parts().count(group.rank()))).toList();
    Arrays.fill(resident, NONE);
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
  public void begin(List<Bucket> newOrder) {
    order = newOrder;
    visits = 0;
  }

  @Override
  public void need(Bucket bucket) {
    fetch(bucket);
    int next = ++visits;
    while (next < order.size() && order.get(next).index() == bucket.index()) {
      next++;
    }
    if (next < order.size() && Memory.bufferOf(order.get(next)) != Memory.bufferOf(bucket)) {
      fetch(order.get(next));
    }
    await(Memory.bufferOf(bucket));
  }

  private void fetch(Bucket bucket) {
    int buffer = Memory.bufferOf(bucket);
    if (resident[buffer] != bucket.index()) {
      await(buffer);
      resident[buffer] = bucket.index();
      arriving[buffer] = Transfer.gather(group, bucket, this, spans);
    }
  }

  private void await(int buffer) {
    Transfer gather = arriving[buffer];
    arriving[buffer] = null;
    if (gather != null) {
      gather.await();
    }
  }

  @Override
  public void changed(Bucket bucket) {
    if (resident[Memory.bufferOf(bucket)] == bucket.index()) {
      resident[Memory.bufferOf(bucket)] = NONE;
    }
  }
}
