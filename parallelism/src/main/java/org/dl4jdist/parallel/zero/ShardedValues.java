package org.dl4jdist.parallel.zero;

import java.util.Arrays;
import java.util.List;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Transfer;
import org.jspecify.annotations.Nullable;

/**
 * Stage 3: a rank keeps only its shard of the values. A bucket is gathered into one of two buffers
 * while the bucket before it computes, and lasts until that buffer is needed again; so the two
 * buckets at the turn from forward to backward are gathered once.
 */
final class ShardedValues extends Values {
  private static final int NONE = -1;

  /** For each buffer, the bucket that is in it or on its way there. */
  private final int[] resident = new int[Memory.BUFFERS];

  private final @Nullable Transfer[] arriving = new Transfer[Memory.BUFFERS];
  private List<Bucket> order = List.of();
  private int visits;

  ShardedValues(List<Bucket> buckets, Memory memory, ProcessGroup group, Spans spans) {
    super(
        memory.takingTurns(buckets),
        buckets.stream().map(b -> memory.zeros(b.parts().count(group.rank()))).toList(),
        group,
        spans);
    Arrays.fill(resident, NONE);
  }

  @Override
  void begin(List<Bucket> newOrder) {
    order = newOrder;
    visits = 0;
  }

  @Override
  void need(Bucket bucket) {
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
      arriving[buffer] = gather(bucket);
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
  void changed(Bucket bucket) {
    if (resident[Memory.bufferOf(bucket)] == bucket.index()) {
      resident[Memory.bufferOf(bucket)] = NONE;
    }
  }
}
