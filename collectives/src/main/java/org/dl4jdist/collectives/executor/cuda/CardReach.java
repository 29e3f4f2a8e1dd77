package org.dl4jdist.collectives.executor.cuda;

import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.PathType;
import org.dl4jdist.collectives.topology.Port;
import org.dl4jdist.collectives.topology.Topology;

/**
 * How one GPU lies to its machine's network cards.
 *
 * @param level the value of {@code NCCL_NET_GDR_LEVEL}
 */
record CardReach(Topology machine, String busId, Optional<String> level) {
  /** Beyond PCI switches, a host bridge makes direct access slower than staging. */
  private static final PathType USUAL_LEVEL = PathType.PXB;

  /** Returns the port for a link. Links take the nearest in turn, from this GPU's own on. */
  Optional<String> port(int link) {
    return machine
        .gpu(busId)
        .flatMap(gpu -> machine.nearestPort(gpu).map(own -> port(gpu, own, link)));
  }

  private String port(Gpu gpu, Port own, int link) {
    List<Port> equal =
        machine.portsNear(gpu).stream()
            .filter(
                p ->
                    Topology.path(gpu, p) == Topology.path(gpu, own)
                        && p.bandwidth() >= own.bandwidth())
            .toList();
    return name(equal.get((equal.indexOf(own) + link) % equal.size()));
  }

  /** Returns a port in the form of {@code NCCL_IB_HCA}. */
  static String name(Port port) {
    return port.name() + ":" + port.number();
  }

  /** Returns whether a card may read and write this GPU's memory. An unknown path is the worst. */
  boolean isDirect(String card) {
    Optional<Port> port = machine.ports().stream().filter(p -> p.name().equals(card)).findFirst();
    PathType path =
        machine
            .gpu(busId)
            .flatMap(gpu -> port.map(p -> Topology.path(gpu, p)))
            .orElse(PathType.SYS);
    return path.isWithin(level.map(PathType::valueOf).orElse(USUAL_LEVEL));
  }
}
