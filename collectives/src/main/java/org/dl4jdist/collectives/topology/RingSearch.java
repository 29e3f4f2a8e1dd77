package org.dl4jdist.collectives.topology;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dl4jdist.collectives.topology.Rings.CrossNic;
import org.dl4jdist.collectives.topology.Rings.Ring;
import org.dl4jdist.collectives.topology.Wiring.Route;

/**
 * Packs rings of equal bandwidth into a machine's wires by backtracking. It takes the best kind of
 * path between GPUs that allows a ring at all, and then the most bandwidth. Effort is counted in
 * steps, not time, so every rank finds the same rings.
 */
final class RingSearch {
  private static final int MOST_RINGS = 32;
  private static final int MOST_SPEEDS = 8;
  private static final int STEPS_PER_ATTEMPT = 20_000;

  /** More rings, or farther ports, have to gain this much to be worth it. */
  private static final double WORTHWHILE = 1.05;

  private final List<Gpu> gpus;
  private final List<Port> ports;
  private final int size;
  private final Wiring wiring = new Wiring();
  private final Route[][] between;
  private final List<Door> doors = new ArrayList<>();

  /** A port and a GPU, with the routes into the node and out of it. */
  private record Door(int port, int gpu, Route in, Route out) {}

  RingSearch(List<Gpu> gpus, List<Port> ports) {
    this.gpus = gpus;
    this.ports = ports;
    size = gpus.size();
    between = new Route[size][size];
    for (int from = 0; from < size; from++) {
      Gpu gpu = gpus.get(from);
      Route[] routes = between[from];
      Arrays.setAll(routes, to -> wiring.route(gpu, gpus.get(to)));
      for (int port = 0; port < ports.size(); port++) {
        doors.add(
            new Door(
                port,
                from,
                wiring.route(ports.get(port), gpu),
                wiring.route(gpu, ports.get(port))));
      }
    }
    doors.sort(Comparator.comparing(door -> door.in.type()));
  }

  Rings best(CrossNic crossNic) {
    if (size > 1 || !doors.isEmpty()) {
      for (PathType limit : hops().map(Route::type).distinct().sorted().toList()) {
        Rings rings = best(limit, crossNic);
        if (!rings.rings().isEmpty()) {
          return rings;
        }
      }
    }
    return inIndexOrder();
  }

  private Rings best(PathType limit, CrossNic crossNic) {
    Rings best = new Rings(List.of(), 0, limit);
    List<PathType> doorLimits =
        doors.isEmpty()
            ? List.of(limit)
            : doors.stream().map(door -> door.in.type()).distinct().toList();
    for (PathType doorLimit : doorLimits) {
      List<Door> open = doors.stream().filter(door -> door.in.type().isWithin(doorLimit)).toList();
      for (double speed : speeds(limit, open)) {
        for (boolean cross : new boolean[] {false, true}) {
          boolean wanted = crossNic != (cross ? CrossNic.NEVER : CrossNic.ALWAYS);
          Attempt attempt = new Attempt(limit, open, speed, cross);
          if (wanted && attempt.target * speed > best.total() * WORTHWHILE) {
            attempt.addRing();
            if (attempt.best.size() * speed > best.total() * WORTHWHILE) {
              best = new Rings(attempt.best, speed, limit);
            }
          }
        }
      }
    }
    return best;
  }

  /** A ring is as fast as some route's narrowest link, or shares that link with one other. */
  private List<Double> speeds(PathType limit, List<Door> open) {
    return Stream.concat(
            hops().filter(route -> route.type().isWithin(limit)), open.stream().map(Door::in))
        .map(Route::grain)
        .filter(Double::isFinite)
        .flatMap(grain -> Stream.of(grain, grain / 2))
        .distinct()
        .sorted(Comparator.reverseOrder())
        .limit(MOST_SPEEDS)
        .toList();
  }

  private Stream<Route> hops() {
    return Arrays.stream(between)
        .flatMap(Arrays::stream)
        .filter(route -> size == 1 || route.type() != PathType.LOC);
  }

  /** The last resort, when the steps ran out before any ring was found. */
  private Rings inIndexOrder() {
    List<Route> routes =
        IntStream.range(0, size).mapToObj(i -> between[i][(i + 1) % size]).toList();
    Optional<Port> port = doors.stream().findFirst().map(door -> ports.get(door.port));
    return new Rings(
        List.of(new Ring(gpus.stream().map(Gpu::index).toList(), port, port)),
        Math.min(
            wiring.fairShare(routes), port.map(Port::bandwidth).orElse(Double.POSITIVE_INFINITY)),
        routes.stream().map(Route::type).max(Comparator.naturalOrder()).orElseThrow());
  }

  /** One search at one speed. Its methods return true when it is over. */
  private final class Attempt {
    private final PathType limit;
    private final List<Door> open;
    private final boolean cross;
    private final int[] room;
    private final int target;
    private final List<Ring> rings = new ArrayList<>();
    private List<Ring> best = List.of();
    private int steps;

    Attempt(PathType limit, List<Door> open, double speed, boolean cross) {
      this.limit = limit;
      this.open = open;
      this.cross = cross;
      room = wiring.room(speed);
      int most =
          open.isEmpty()
              ? MOST_RINGS
              : Math.min(MOST_RINGS, roomOn(open.stream().map(Door::out), -1));
      for (int gpu = 0; gpu < size; gpu++) {
        int from = gpu;
        Stream<Route> onward =
            Arrays.stream(between[from]).filter(route -> route.type() != PathType.LOC);
        Stream<Route> outward = open.stream().filter(door -> door.gpu == from).map(Door::out);
        most =
            Math.min(
                most,
                roomOn(
                    Stream.concat(onward.filter(route -> route.type().isWithin(limit)), outward),
                    0));
      }
      target = most;
    }

    /**
     * Bounds the rings by the room on the first (0) or last (-1) wires of routes they must take.
     */
    private int roomOn(Stream<Route> routes, int end) {
      long total =
          routes
              .map(route -> route.wires().get(Math.floorMod(end, route.wires().size())))
              .distinct()
              .mapToLong(wire -> room[wire])
              .sum();
      return (int) Math.min(MOST_RINGS, total);
    }

    boolean addRing() {
      if (rings.size() > best.size()) {
        best = List.copyOf(rings);
      }
      if (best.size() >= target) {
        return true;
      }
      if (open.isEmpty()) {
        return new Walk(0, 0, Optional.empty(), Optional.empty()).from(1);
      }
      for (Door entry : open) {
        if (take(entry.in)) {
          if (addRingFrom(entry)) {
            return true;
          }
          release(entry.in);
        }
      }
      return false;
    }

    private boolean addRingFrom(Door entry) {
      for (Door exit : open) {
        boolean fits = (cross || exit.port == entry.port) && (size == 1 || exit.gpu != entry.gpu);
        if (fits && take(exit.out)) {
          Walk walk =
              new Walk(
                  entry.gpu,
                  exit.gpu,
                  Optional.of(ports.get(entry.port)),
                  Optional.of(ports.get(exit.port)));
          if (walk.from(1)) {
            return true;
          }
          release(exit.out);
        }
      }
      return steps > STEPS_PER_ATTEMPT;
    }

    private int roomLeft(Route route) {
      int least = Integer.MAX_VALUE;
      for (int wire : route.wires()) {
        least = Math.min(least, room[wire]);
      }
      return least;
    }

    private boolean take(Route route) {
      steps++;
      if (roomLeft(route) == 0) {
        return false;
      }
      route.wires().forEach(wire -> room[wire]--);
      return true;
    }

    private void release(Route route) {
      route.wires().forEach(wire -> room[wire]++);
    }

    /** One ring under way, from its first GPU to its last, which in a closed ring is the first. */
    private final class Walk {
      private final int last;
      private final int length;
      private final Optional<Port> entry;
      private final Optional<Port> exit;
      private final int[] order = new int[size + 1];
      private final boolean[] visited = new boolean[size];

      Walk(int first, int last, Optional<Port> entry, Optional<Port> exit) {
        this.last = last;
        this.entry = entry;
        this.exit = exit;
        length = entry.isPresent() ? size : size + 1;
        order[0] = first;
        visited[first] = true;
        visited[last] = true;
      }

      boolean from(int place) {
        if (place == length) {
          rings.add(
              new Ring(
                  Arrays.stream(order, 0, size).mapToObj(i -> gpus.get(i).index()).toList(),
                  entry,
                  exit));
          boolean over = addRing();
          rings.remove(rings.size() - 1);
          return over;
        }
        for (int next : candidates(place)) {
          Route route = between[order[place - 1]][next];
          if (take(route)) {
            order[place] = next;
            visited[next] = true;
            if (from(place + 1)) {
              return true;
            }
            visited[next] = next == last;
            release(route);
          }
        }
        return ++steps > STEPS_PER_ATTEMPT;
      }

      /** Nearest first, and then by the room left, so that bundles of links fill evenly. */
      private List<Integer> candidates(int place) {
        Route[] routes = between[order[place - 1]];
        List<Integer> candidates = new ArrayList<>();
        for (int turn = 1; turn < size; turn++) {
          int next = (order[place - 1] + turn) % size;
          boolean isDue = place == length - 1 ? next == last : !visited[next];
          if (isDue && routes[next].type().isWithin(limit)) {
            candidates.add(next);
          }
        }
        candidates.sort(
            Comparator.comparing((Integer next) -> routes[next].type())
                .thenComparingInt(next -> -roomLeft(routes[next])));
        return candidates;
      }
    }
  }
}
