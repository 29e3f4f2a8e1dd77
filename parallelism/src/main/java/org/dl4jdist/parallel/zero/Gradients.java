package org.dl4jdist.parallel.zero;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.parallel.data.Buckets;
import org.dl4jdist.parallel.data.GradientHook;
import org.dl4jdist.parallel.shard.Vectors;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Transfer;
import org.dl4jdist.parallel.step.Visit;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Sums each bucket's gradient into this rank's shard of it, while backward goes on.
 *
 * <p>In stage 1 each bucket has memory of its own. Micro-batches add up there, and it is
 * reduce-scattered in place, once. From stage 2 on, buckets take turns in two buffers: a bucket
 * leaves whenever backward moves on to another, and the sums add up in the shard.
 *
 * <p>Every decision follows from the visits alone, never from timing, so all ranks start the same
 * collectives in the same order.
 */
final class Gradients {
  private final boolean takeTurns;
  private final ShardGroups groups;
  private final Buckets.Options options;
  private final Spans spans;
  private final Map<Integer, Sum> sums = new HashMap<>();
  private final Deque<Sum> travelling = new ArrayDeque<>();
  private final List<Bucket> finished = new ArrayList<>();
  private @Nullable Sum current;
  private long examples;

  /** One trainable bucket's memory, and how far its sum has come in this step. */
  private static final class Sum {
    final Bucket bucket;
    final INDArray whole;
    final Map<String, INDArray> byUnit;
    final INDArray ownRange;
    final INDArray shard;

    /** The units that have written to {@code whole} since it last left. */
    final Set<String> written = new HashSet<>();

    int unfinishedUnits;
    boolean shardHasPart;
    boolean arrivesInShard;
    @Nullable Transfer scatter;
    @Nullable Transfer acrossReplicas;

    Sum(Bucket bucket, INDArray whole, INDArray ownRange, INDArray shard) {
      this.bucket = bucket;
      this.whole = whole;
      byUnit = bucket.split(whole);
      this.ownRange = ownRange;
      this.shard = shard;
    }
  }

  Gradients(
      List<Bucket> buckets, Memory memory, ShardGroups groups, ZeroOptions zero, Spans spans) {
    this.groups = groups;
    this.spans = spans;
    options = zero.buckets();
    takeTurns = zero.stage() > 1;
    List<Bucket> trainable = buckets.stream().filter(Bucket::trainable).toList();
    List<INDArray> wholes =
        takeTurns
            ? memory.takingTurns(trainable)
            : trainable.stream().map(bucket -> memory.zeros(bucket.length())).toList();
    for (int i = 0; i < trainable.size(); i++) {
      Bucket bucket = trainable.get(i);
      INDArray ownRange = bucket.shardOf(wholes.get(i), groups.shard());
      INDArray shard = takeTurns ? memory.zeros(ownRange.length()) : ownRange;
      sums.put(bucket.index(), new Sum(bucket, wholes.get(i), ownRange, shard));
    }
  }

  /** Where backward writes a trainable bucket's gradient. */
  INDArray whole(Bucket bucket) {
    return sumOf(bucket).whole;
  }

  /** Where this rank's shard of the sum arrives. */
  INDArray shard(Bucket bucket) {
    return sumOf(bucket).shard;
  }

  void begin(long stepExamples) {
    examples = stepExamples;
    current = null;
    finished.clear();
    for (Sum sum : sums.values()) {
      sum.written.clear();
      sum.unfinishedUnits = sum.bucket.units().size();
      sum.shardHasPart = false;
    }
  }

  /** Makes room for a visit that writes, and returns whether it must add to what is there. */
  boolean open(Bucket bucket, Visit visit) {
    Sum sum = sumOf(bucket);
    if (takeTurns && sum != current) {
      if (current != null) {
        send(current);
      }
      while (travelling.stream().anyMatch(other -> shareBuffer(other, sum))) {
        receive(travelling.remove());
      }
      current = sum;
    }
    boolean first = sum.written.add(visit.unit().name());
    if (first && takeTurns && !visit.unit().fillsGradient()) {
      // Another bucket was here, and a DL4J layer may leave out a parameter that it does not use.
      clear(Objects.requireNonNull(sum.byUnit.get(visit.unit().name())));
    }
    return !first;
  }

  private static void clear(INDArray vector) {
    if (!vector.isEmpty()) {
      vector.assign(0);
    }
  }

  private static boolean shareBuffer(Sum first, Sum second) {
    return Memory.bufferOf(first.bucket) == Memory.bufferOf(second.bucket);
  }

  /** Sends the bucket if this visit has finished it. */
  void close(Bucket bucket, Visit visit) {
    Sum sum = sumOf(bucket);
    if (visit.last() && --sum.unfinishedUnits == 0) {
      finished.add(bucket);
      current = null;
      if (takeTurns || options.overlap()) {
        send(sum);
      }
      // Passing earlier buckets on now lets the slow links between replicas work during backward.
      while (groups.isHybrid() && travelling.size() > 1) {
        receive(travelling.remove());
      }
    }
  }

  /** Sends what has not left yet, and returns the buckets in the order that their sums end in. */
  List<Bucket> finish() {
    for (Bucket bucket : finished) {
      if (!sumOf(bucket).written.isEmpty()) {
        send(sumOf(bucket));
      }
    }
    return finished;
  }

  /** Waits until this rank's shard of a bucket holds the sum over all data ranks. */
  void await(Bucket bucket) {
    Sum sum = sumOf(bucket);
    while (sum.scatter != null || (groups.isHybrid() && !travelling.isEmpty())) {
      receive(travelling.remove());
    }
    if (sum.acrossReplicas != null) {
      sum.acrossReplicas.await();
      sum.acrossReplicas = null;
    }
  }

  private void send(Sum sum) {
    sum.byUnit.forEach(
        (unit, gradient) -> {
          if (!sum.written.contains(unit)) {
            clear(gradient);
          }
        });
    sum.written.clear();
    sum.arrivesInShard = !takeTurns || (!sum.shardHasPart && !isHooked());
    sum.scatter = new Transfer("gradients", spans, () -> reduce(sum)::await);
    travelling.add(sum);
    if (!options.overlap() && takeTurns) {
      receive(travelling.remove());
    }
  }

  private GradientHook.Reduction reduce(Sum sum) {
    if (isHooked()) {
      return options
          .hook()
          .start(new GradientHook.Bucket(sum.bucket.index(), sum.whole, examples, groups.data()));
    }
    INDArray target = sum.arrivesInShard ? sum.shard : sum.ownRange;
    return groups
            .gradients()
            .reduceScatterAsync(target, sum.whole, ReduceOp.SUM, sum.bucket.counts())
        ::await;
  }

  private void receive(Sum sum) {
    Objects.requireNonNull(sum.scatter).await();
    sum.scatter = null;
    if (sum.shard.isEmpty()) {
      return;
    }
    if (sum.shardHasPart) {
      sum.shard.addi(sum.ownRange);
    } else if (!sum.arrivesInShard) {
      Vectors.copy(sum.ownRange, 0, sum.shard, 0, sum.shard.length());
    }
    sum.shardHasPart = true;
    // A bucket is received before it is opened again, so if it is finished this was its last part.
    if (groups.isHybrid() && !isHooked() && sum.unfinishedUnits == 0) {
      sum.acrossReplicas =
          new Transfer("replicas", spans, () -> groups.replicas().allReduceAsync(sum.shard)::await);
    }
  }

  /** A user's hook sums a whole bucket over all data ranks, and this rank keeps its range. */
  private boolean isHooked() {
    return !options.hook().equals(GradientHook.ALL_REDUCE);
  }

  private Sum sumOf(Bucket bucket) {
    return Objects.requireNonNull(sums.get(bucket.index()));
  }
}
