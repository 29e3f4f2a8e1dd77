package org.dl4jdist.collectives.topology;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.topology.Wiring.Route;

/**
 * Rings through some of a machine's GPUs that can all run at once. Trees follow them too: inside a
 * node a tree is a chain along a ring, whose first GPU talks to the other nodes.
 *
 * @param bandwidth that of each ring; infinite for one GPU alone
 * @param worst the worst path from a GPU to the next
 */
public record Rings(List<Ring> rings, double bandwidth, PathType worst) {
  /** Whether a ring may leave a node by another port than it entered: {@code NCCL_CROSS_NIC}. */
  public enum CrossNic {
    NEVER,
    ALWAYS,
    IF_FASTER
  }

  /**
   * One ring's way through the machine. With ports it runs from the network through the GPUs to the
   * network; without, its last GPU sends to its first.
   *
   * @param gpus the GPUs' indices, in order
   */
  public record Ring(List<Integer> gpus, Optional<Port> entry, Optional<Port> exit) {
    /** Copies the list. */
    public Ring {
      gpus = List.copyOf(gpus);
    }
  }

  /** Copies the list. */
  public Rings {
    rings = List.copyOf(rings);
  }

  /** Searches closed rings, for a job on one node. There is none if there is no GPU. */
  public static Rings within(List<Gpu> gpus) {
    return across(gpus, List.of(), CrossNic.NEVER);
  }

  /**
   * Searches rings that come from other nodes and go on to them; closed ones if there is no port.
   */
  public static Rings across(List<Gpu> gpus, List<Port> ports, CrossNic crossNic) {
    return gpus.isEmpty()
        ? new Rings(List.of(), 0, PathType.LOC)
        : new RingSearch(gpus, ports).best(crossNic);
  }

  /** Returns what one of these GPUs can send in all, while every one sends to every other. */
  public static double allPairsBandwidth(List<Gpu> gpus) {
    Wiring wiring = new Wiring();
    List<Route> routes = new ArrayList<>();
    gpus.forEach(from -> gpus.forEach(to -> routes.add(wiring.route(from, to))));
    return wiring.fairShare(routes) * Math.max(1, gpus.size() - 1);
  }

  /** Returns what these GPUs can send together through their nearest ports; infinite with none. */
  public static double networkBandwidth(Topology topology, List<Gpu> gpus) {
    Wiring wiring = new Wiring();
    List<Route> routes = new ArrayList<>();
    gpus.forEach(
        gpu -> topology.nearestPort(gpu).ifPresent(port -> routes.add(wiring.route(gpu, port))));
    return wiring.fairShare(routes) * gpus.size();
  }

  /** Returns the bandwidth of all rings together. */
  public double total() {
    return rings.size() * bandwidth;
  }
}
