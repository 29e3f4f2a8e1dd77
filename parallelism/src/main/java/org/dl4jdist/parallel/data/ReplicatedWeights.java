package org.dl4jdist.parallel.data;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.optimizer.Part;
import org.dl4jdist.parallel.optimizer.Update;
import org.dl4jdist.parallel.optimizer.UpdaterState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.Vectors;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Visit;
import org.dl4jdist.parallel.step.Weights;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Every data rank has all parameters of its units, and makes the same update.
 *
 * <p>If a rank holds the whole model, its parameters, gradients and updater state are the network's
 * own arrays, so the network stays live. Under tensor or pipeline parallelism they are made here.
 */
public final class ReplicatedWeights implements Weights {
  private final Network<?> network;
  private final Spans spans;
  private final boolean live;
  private final boolean firstReplica;
  private final INDArray parameters;
  private final INDArray gradients;
  private final Buckets buckets;
  private final Optimizer optimizer;
  private final Optimizer revealingOptimizer;
  private List<Holding> source = List.of();
  private List<Holding> holdings = List.of();
  private List<List<Part>> partsByBucket = List.of();
  private boolean exposed;

  /** Lays the held units out in two flat arrays, and binds them for good. This is a collective. */
  public ReplicatedWeights(Setup setup, Buckets.Options options) {
    network = setup.network();
    spans = setup.spans();
    DeviceMesh mesh = setup.mesh();
    live = setup.isDataParallelOnly();
    firstReplica = setup.dataRank() == 0;
    List<Unit> units = setup.layout().heldUnits();
    long length = units.stream().mapToLong(Unit::length).sum();
    parameters = live ? network.flatParameters() : Vectors.zeros(network.rules().type(), length);
    gradients = live ? network.flatGradients() : Vectors.zeros(network.rules().type(), length);
    List<Holding> made = new ArrayList<>();
    long start = 0;
    for (Unit unit : units) {
      long end = start + unit.length();
      unit.bind(Vectors.range(parameters, start, end), Vectors.range(gradients, start, end));
      List<ShardData> values = unit.split(unit.parameters());
      for (int i = 0; !live && i < values.size(); i++) {
        Slot slot = unit.slots().get(i);
        made.add(UpdaterState.fresh(slot.shard(), values.get(i).vector(), setup.isPrimary(slot)));
      }
      start = end;
    }
    ProcessGroup group = mesh.size(Setup.DATA) == 1 ? null : mesh.newGroup(Setup.DATA);
    buckets = new Buckets(units, gradients, group, options, spans);
    Optimizer.Options rules = setup.options();
    optimizer = setup.optimizer(rules);
    revealingOptimizer =
        setup.optimizer(new Optimizer.Options(rules.maxNorm(), rules.skipNonFinite(), true));
    adopt(live ? network.holdings() : made);
  }

  /** Pairs the holdings, which are in the order of the flat arrays, with their gradients. */
  private void adopt(List<Holding> newSource) {
    source = newSource;
    holdings =
        source.stream()
            .map(h -> new Holding(h.shard(), h.values(), h.state(), h.primary() && firstReplica))
            .toList();
    NavigableMap<Long, Part> parts = new TreeMap<>();
    long start = 0;
    for (Holding holding : holdings) {
      long end = start + holding.shard().length();
      if (start < end) {
        parts.put(start, new Part(holding, Vectors.range(gradients, start, end)));
      }
      start = end;
    }
    partsByBucket =
        buckets.ranges().stream()
            .map(range -> List.copyOf(parts.subMap(range.from(), range.to()).values()))
            .toList();
  }

  @Override
  public void begin(List<Visit> visits, long examples) {
    buckets.begin(examples);
    exposed = false;
  }

  @Override
  public boolean acquire(Visit visit) {
    return !visit.first();
  }

  @Override
  public void finished(Unit unit, Slot slot) {
    buckets.finish(unit, slot);
  }

  @Override
  public void release(Visit visit) {
    if (visit.writesGradient() && visit.last()) {
      visit.unit().slots().forEach(slot -> buckets.finish(visit.unit(), slot));
    }
  }

  @Override
  public void exposeGradients() {
    buckets.await(partsByBucket.size());
    exposed = true;
  }

  @Override
  public boolean update(Update update) {
    refresh();
    if (optimizer.needsWholeGradient()) {
      buckets.await(partsByBucket.size());
      return step(update, partsByBucket.stream().flatMap(List::stream).toList());
    }
    // Later buckets travel while earlier ones are applied.
    for (int bucket = 0; bucket < partsByBucket.size(); bucket++) {
      buckets.await(bucket + 1);
      step(update, partsByBucket.get(bucket));
    }
    return true;
  }

  private boolean step(Update update, List<Part> parts) {
    long start = spans.start();
    boolean updated = (exposed ? revealingOptimizer : optimizer).step(update, parts);
    spans.end(Spans.Kind.UPDATE, "update", Spans.WHOLE_STEP, start);
    return updated;
  }

  @Override
  public void constrain() {
    if (live) {
      network.constrain();
    } else {
      optimizer.constrain(holdings);
    }
  }

  @Override
  public List<Holding> holdings() {
    refresh();
    return holdings;
  }

  @SuppressWarnings("ReferenceEquality") // The network says so by returning another list.
  private void refresh() {
    if (live && network.holdings() != source) {
      adopt(network.holdings());
    }
  }

  @Override
  public List<INDArray> replicated() {
    return List.of(parameters);
  }

  @Override
  public Network.Sharded sharded() {
    return live ? Network.Sharded.NOTHING : Network.Sharded.EVERYTHING;
  }

  @Override
  public void close() {
    if (!live && !parameters.isEmpty()) {
      parameters.close();
      gradients.close();
    }
  }
}
