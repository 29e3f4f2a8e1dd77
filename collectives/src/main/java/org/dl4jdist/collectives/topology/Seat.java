package org.dl4jdist.collectives.topology;

import java.util.List;

/**
 * Where a device is plugged in.
 *
 * @param hostBridge tells apart the host bridges of a NUMA node; empty if the source does not
 * @param links the PCIe links from the CPU down: one to each switch, and last the device's own
 */
public record Seat(int numaNode, String hostBridge, List<Link> links) {
  /** The PCIe link above the switch or device with this bus id. */
  public record Link(String busId, double bandwidth) {}

  /** Copies the list. */
  public Seat {
    links = List.copyOf(links);
  }

  /** Returns how many links, from the CPU down, lead to both seats. */
  int sharedLinks(Seat other) {
    int shared = 0;
    int most = Math.min(links.size(), other.links.size());
    while (shared < most && links.get(shared).equals(other.links.get(shared))) {
      shared++;
    }
    return shared;
  }

  PathType pathTo(Seat other) {
    if (numaNode != other.numaNode) {
      return PathType.SYS;
    }
    int shared = sharedLinks(other);
    if (shared == 0) {
      boolean known = !hostBridge.isEmpty() && !other.hostBridge.isEmpty();
      return known && !hostBridge.equals(other.hostBridge) ? PathType.NODE : PathType.PHB;
    }
    int switches = links.size() + other.links.size() - 2 * shared - 1;
    return switches <= 1 ? PathType.PIX : PathType.PXB;
  }
}
