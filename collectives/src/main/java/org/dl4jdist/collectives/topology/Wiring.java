package org.dl4jdist.collectives.topology;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The wires that traffic between devices shares. A <em>wire</em> is one direction of a PCIe link,
 * of a bundle of NVLinks, of the link between two NUMA nodes or of a network port. Wires are
 * numbered as routes first use them.
 */
final class Wiring {
  /** What PCIe traffic gets of the link between NUMA nodes; NCCL's figure for recent Intel CPUs. */
  private static final double BETWEEN_NUMA_NODES = 10;

  /**
   * The way from one device to another.
   *
   * @param grain the bandwidth of its narrowest single link, of which a bundle has several
   */
  record Route(PathType type, List<Integer> wires, double grain) {}

  private final Map<String, Integer> numbers = new HashMap<>();
  private final List<Double> capacities = new ArrayList<>();

  Route route(Endpoint from, Endpoint to) {
    PathType type = Topology.path(from, to);
    List<Integer> wires = new ArrayList<>();
    if (type == PathType.NVL && from instanceof Gpu a && to instanceof Gpu b) {
      double link = Math.min(a.linkBandwidth(), b.linkBandwidth());
      if (a.directLinksTo(b) > 0) {
        wires.add(wire("nvlink " + a.index() + " " + b.index(), a.directLinksTo(b) * link));
      } else {
        wires.add(wire("into switch " + a.index(), a.switchLinks() * a.linkBandwidth()));
        wires.add(wire("out of switch " + b.index(), b.switchLinks() * b.linkBandwidth()));
      }
      return new Route(type, wires, link);
    }
    int shared = from.seat().sharedLinks(to.seat());
    climb(from, shared, "up ", wires);
    climb(to, shared, "down ", wires);
    if (type == PathType.SYS) {
      String pair = from.seat().numaNode() + " " + to.seat().numaNode();
      wires.add(wire("numa " + pair, BETWEEN_NUMA_NODES));
    }
    double narrowest =
        wires.stream().mapToDouble(capacities::get).min().orElse(Double.POSITIVE_INFINITY);
    return new Route(type, wires, narrowest);
  }

  /** Returns how many streams of this bandwidth each wire can carry. */
  int[] room(double bandwidth) {
    return capacities.stream().mapToInt(capacity -> (int) (capacity / bandwidth + 1e-9)).toArray();
  }

  /** Returns the bandwidth that each of these routes gets when all are used at once. */
  double fairShare(List<Route> routes) {
    int[] users = new int[capacities.size()];
    routes.forEach(route -> route.wires.forEach(wire -> users[wire]++));
    return IntStream.range(0, users.length)
        .mapToDouble(wire -> capacities.get(wire) / users[wire])
        .min()
        .orElse(Double.POSITIVE_INFINITY);
  }

  private void climb(Endpoint end, int shared, String direction, List<Integer> wires) {
    List<Seat.Link> links = end.seat().links();
    for (Seat.Link link : links.subList(shared, links.size())) {
      wires.add(wire(direction + link.busId(), link.bandwidth()));
    }
    if (end instanceof Port port) {
      String name = port.busId() + " " + port.name() + " " + port.number();
      wires.add(wire(direction + name, port.bandwidth()));
    }
  }

  private int wire(String name, double capacity) {
    Integer number = numbers.putIfAbsent(name, capacities.size());
    if (number == null) {
      capacities.add(capacity);
    }
    return number == null ? capacities.size() - 1 : number;
  }
}
