package org.dl4jdist.collectives.transport.ib;

import java.util.List;
import java.util.Optional;

/**
 * Spreads connections over the nearest ports.
 *
 * @param numaNode the NUMA node that this process is confined to, or -1
 */
record PortChooser(List<HcaPort> ports, int numaNode) {
  /**
   * Returns the port for a connection.
   *
   * @param turn the same number at both ends, so that like machines pair like ports: on a network
   *     built in rails, only those reach each other
   * @param wanted the port, as {@code device:number}, that is nearest to the connection's GPU
   */
  HcaPort choose(int turn, Optional<String> wanted) {
    List<HcaPort> near =
        ports.stream().filter(p -> numaNode >= 0 && p.numaNode() == numaNode).toList();
    List<HcaPort> candidates = near.isEmpty() ? ports : near;
    return ports.stream()
        .filter(port -> wanted.equals(Optional.of(port.toString())))
        .findFirst()
        .orElse(candidates.get(Math.floorMod(turn, candidates.size())));
  }
}
