package org.dl4jdist.parallel.zero;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Transfer;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Stages 1 and 2: every rank has all values. It updates its shard where it lies, and the shards are
 * gathered in place while the next bucket is updated.
 */
final class ReplicatedValues extends Values {
  private final List<Transfer> gathers = new ArrayList<>();

  ReplicatedValues(List<Bucket> buckets, List<INDArray> wholes, ProcessGroup group, Spans spans) {
    super(
        wholes,
        buckets.stream().map(b -> b.shardOf(wholes.get(b.index()), group.rank())).toList(),
        group,
        spans);
  }

  @Override
  void changed(Bucket bucket) {
    gathers.add(gather(bucket));
  }

  @Override
  void settle() {
    gathers.forEach(Transfer::await);
    gathers.clear();
  }
}
