package org.dl4jdist.collectives.algorithm;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.topology.Port;
import org.dl4jdist.collectives.topology.Rings;
import org.jspecify.annotations.Nullable;

/**
 * Plans one communicator's calls on one kind of memory: GPUs if the places name them, else the
 * host. Ranks that pass the same places and the same call get the same choice.
 *
 * <p>Sizes are rounded up to a power of two, and each plan is made when first asked for. After that
 * it costs two array reads. A planner is for one thread at a time.
 */
public final class Planner {
  private static final int SIZE_CLASSES = Long.SIZE;

  private record Shape(Operation operation, Algorithm algorithm, int channels, int root) {}

  /** The choice for one operation and size, and the plans made from it, by root. */
  private static final class Entry {
    final Choice choice;
    final @Nullable Plan[] plans;

    Entry(Choice choice, int roots) {
      this.choice = choice;
      this.plans = new Plan[roots];
    }
  }

  private final List<Place> places;
  private final int rank;
  private final Settings settings;
  private final Site site;
  private final Selector selector;
  private final @Nullable Entry[] entries = new Entry[Operation.values().length * SIZE_CLASSES * 2];
  private final Map<Shape, Schedule> schedules = new HashMap<>();

  /** Takes the places of all the communicator's ranks, in rank order, and this rank's number. */
  public Planner(List<Place> places, int rank, Settings settings) {
    this.places = List.copyOf(places);
    this.rank = rank;
    this.settings = settings;
    site = Site.of(this.places, settings);
    selector = new Selector(site.layout(), site.model(), settings);
    Log log = settings.log(Log.Subsystem.GRAPH);
    if (rank == 0 && log.isEnabled(Log.Level.INFO)) {
      for (int ring = 0; ring < site.layout().rings(); ring++) {
        log.info("ring {}: {}", ring, Arrays.toString(site.layout().ring(ring)));
      }
    }
  }

  /**
   * Returns the planner for some of these ranks, given in their new order. It must include this
   * one.
   */
  public Planner split(int... members) {
    List<Place> kept = Arrays.stream(members).mapToObj(places::get).toList();
    return new Planner(kept, Layout.position(members, rank), settings);
  }

  /** Returns the plan for a collective call. */
  public Plan plan(Call call) {
    long bytes = call.count(places.size()) * call.type().bytes();
    return plan(call.operation(), bytes, call.peer(), call.isUneven());
  }

  /**
   * Returns the plan for a collective.
   *
   * @param bytes the length of the larger array, which all ranks must agree on; see {@link
   *     Call#count}
   * @param root ignored if the operation has none
   */
  public Plan plan(Operation operation, long bytes, int root, boolean uneven) {
    Entry entry = entry(operation, bytes, uneven);
    int index = operation.hasRoot() ? root : 0;
    Plan plan = entry.plans[index];
    if (plan == null) {
      plan = new Plan(entry.choice, schedule(operation, entry.choice, index));
      entry.plans[index] = plan;
    }
    return plan;
  }

  /** Returns the choice that {@link #plan} would make, without making its schedule. */
  public Choice choose(Operation operation, long bytes, boolean uneven) {
    return entry(operation, bytes, uneven).choice;
  }

  /**
   * Returns the port that the ring search meant for this rank's connection to or from another node.
   * It is empty unless the link's ring leaves or enters the node at this rank's GPU; the nearest
   * port is then the one to use.
   */
  public Optional<Port> port(int link, boolean sending) {
    Layout layout = site.layout();
    int node = layout.nodeOf(rank);
    int[] members = layout.members(node, link);
    List<Rings.Ring> rings = site.rings().isEmpty() ? List.of() : site.rings().get(node);
    if (rings.isEmpty() || members[sending ? members.length - 1 : 0] != rank) {
      return Optional.empty();
    }
    Rings.Ring ring = rings.get(link % layout.rings() % rings.size());
    return sending ? ring.exit() : ring.entry();
  }

  private Entry entry(Operation operation, long bytes, boolean uneven) {
    int sizeClass = Long.SIZE - Long.numberOfLeadingZeros(Math.max(1, bytes) - 1);
    int index = (operation.ordinal() * SIZE_CLASSES + sizeClass) * 2 + (uneven ? 1 : 0);
    Entry entry = entries[index];
    if (entry == null) {
      entry = decide(operation, sizeClass, uneven);
      entries[index] = entry;
    }
    return entry;
  }

  private Entry decide(Operation operation, int sizeClass, boolean uneven) {
    double bytes = Math.scalb(1.0, sizeClass);
    Choice choice = selector.choose(operation, bytes, uneven);
    if (rank == 0) {
      settings
          .log(Log.Subsystem.TUNING)
          .info(
              "{} of up to {} bytes on {} ranks: {}",
              operation.label(),
              (long) bytes,
              places.size(),
              choice);
    }
    return new Entry(choice, operation.hasRoot() ? places.size() : 1);
  }

  private Schedule schedule(Operation operation, Choice choice, int root) {
    return schedules.computeIfAbsent(
        new Shape(operation, choice.algorithm(), choice.channels(), root),
        shape ->
            shape.algorithm.schedule(
                shape.operation, site.layout(), shape.channels, rank, shape.root));
  }
}
