package org.dl4jdist.parallel.zero;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.optimizer.Part;
import org.dl4jdist.parallel.optimizer.Update;
import org.dl4jdist.parallel.optimizer.UpdaterState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.Vectors;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Visit;
import org.dl4jdist.parallel.step.Weights;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * The weights of all three stages. A stage is a choice of {@link Values} and of how {@link
 * Gradients} keeps its memory; the update is always of this rank's shard of each bucket.
 */
public final class ZeroWeights implements Weights {
  private final Setup setup;
  private final int stage;

  /** Whether the values are the network's own array, which then stays usable. */
  private final boolean live;

  private final ShardGroups groups;
  private final Memory memory;
  private final List<Bucket> buckets;
  private final Values values;
  private final Gradients gradients;
  private final Optimizer optimizer;
  private final Map<String, Place> places = new HashMap<>();
  private final List<Holding> holdings = new ArrayList<>();
  private final List<List<Part>> partsByBucket = new ArrayList<>();

  /** Where a unit's arrays are, whenever it is bound. */
  private record Place(Bucket bucket, INDArray values, @Nullable INDArray gradients) {}

  /** Divides the held units among the data ranks. This is a collective. */
  public ZeroWeights(Setup setup, ZeroOptions options) {
    this.setup = setup;
    stage = options.stage();
    live = stage < 3 && setup.isDataParallelOnly();
    optimizer = setup.optimizer(setup.options());
    groups = ShardGroups.of(setup, options.shards());
    var type = setup.network().rules().type();
    memory = new Memory(type);
    buckets = options.group(setup.layout().heldUnits(), type.width(), groups.shards());
    values =
        stage == 3
            ? new ShardedValues(buckets, memory, groups.parameters(), setup.spans())
            : new ReplicatedValues(buckets, wholeValues(), groups.parameters(), setup.spans());
    gradients = new Gradients(buckets, memory, groups, options, setup.spans());
    for (Bucket bucket : buckets) {
      Map<String, INDArray> written =
          bucket.trainable() ? bucket.split(gradients.whole(bucket)) : Map.of();
      bucket
          .split(values.whole(bucket))
          .forEach((unit, view) -> places.put(unit, new Place(bucket, view, written.get(unit))));
      partsByBucket.add(hold(bucket));
    }
  }

  private List<INDArray> wholeValues() {
    return buckets.stream()
        .map(
            b ->
                live
                    ? Vectors.range(
                        setup.network().flatParameters(), b.start(), b.start() + b.length())
                    : memory.zeros(b.length()))
        .toList();
  }

  /** Makes a holding for each slot that reaches into this rank's range of the bucket. */
  private List<Part> hold(Bucket bucket) {
    List<Part> parts = new ArrayList<>();
    long length = values.shard(bucket).length();
    long start = -bucket.parts().offset(groups.shard());
    for (Unit unit : bucket.units()) {
      for (Slot slot : unit.slots()) {
        long from = Math.max(start, 0);
        long to = Math.min(start + slot.length(), length);
        if (from < to) {
          Shard shard = slot.shard().slice(from - start, to - start);
          Holding holding =
              UpdaterState.fresh(
                  shard,
                  Vectors.range(values.shard(bucket), from, to),
                  memory.zeros(shard.length() * slot.parameter().rule().stateSlots()),
                  setup.isPrimary(slot) && groups.replicas().rank() == 0);
          holdings.add(holding);
          if (bucket.trainable()) {
            parts.add(new Part(holding, Vectors.range(gradients.shard(bucket), from, to)));
          }
        }
        start += slot.length();
      }
    }
    return parts;
  }

  @Override
  public void begin(List<Visit> visits, long examples) {
    values.begin(visits.stream().map(visit -> placeOf(visit).bucket()).toList());
    gradients.begin(examples);
  }

  @Override
  public boolean acquire(Visit visit) {
    Place place = placeOf(visit);
    boolean accumulate = visit.writesGradient() && gradients.open(place.bucket(), visit);
    values.need(place.bucket());
    visit.unit().bind(place.values(), place.gradients());
    return accumulate;
  }

  @Override
  public void release(Visit visit) {
    // Values that are never freed stay bound: a tied output reads its embedding's.
    if (stage == 3) {
      visit.unit().unbind();
    }
    if (visit.writesGradient()) {
      gradients.close(placeOf(visit).bucket(), visit);
    }
  }

  private Place placeOf(Visit visit) {
    return Objects.requireNonNull(places.get(visit.unit().name()));
  }

  @Override
  public boolean update(Update update) {
    List<Bucket> order = gradients.finish();
    if (optimizer.needsWholeGradient()) {
      order.forEach(gradients::await);
      if (!step(update, partsByBucket.stream().flatMap(List::stream).toList())) {
        return false;
      }
      order.forEach(values::changed);
    } else {
      // While one bucket is updated, later gradients and earlier values are travelling.
      for (Bucket bucket : order) {
        gradients.await(bucket);
        step(update, partsByBucket.get(bucket.index()));
        values.changed(bucket);
      }
    }
    values.settle();
    return true;
  }

  private boolean step(Update update, List<Part> parts) {
    long start = setup.spans().start();
    boolean updated = optimizer.step(update, parts);
    setup.spans().end(Spans.Kind.UPDATE, "update", Spans.WHOLE_STEP, start);
    return updated;
  }

  @Override
  public void constrain() {
    if (live) {
      setup.network().constrain();
    } else if (optimizer.hasConstraints()) {
      optimizer.constrain(holdings);
      holdingsChanged();
    }
  }

  @Override
  public List<Holding> holdings() {
    return holdings;
  }

  @Override
  public void holdingsChanged() {
    buckets.forEach(values::changed);
    values.settle();
  }

  @Override
  public List<INDArray> replicated() {
    return stage == 3 ? List.of() : buckets.stream().map(values::whole).toList();
  }

  @Override
  public Network.Sharded sharded() {
    return live ? Network.Sharded.UPDATER_STATE : Network.Sharded.EVERYTHING;
  }

  @Override
  public void close() {
    try {
      groups.close();
    } finally {
      memory.free();
    }
  }
}
