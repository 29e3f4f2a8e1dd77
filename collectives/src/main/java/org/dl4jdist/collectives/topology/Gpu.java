package org.dl4jdist.collectives.topology;

import java.util.Map;

/**
 * A GPU.
 *
 * @param index its place among the machine's GPUs, by device number if all have one, else by bus id
 * @param switchLinks its NVLinks into the NVSwitch fabric, which it shares among all peers
 * @param peerLinks its direct NVLinks, by the peer's bus id
 * @param linkBandwidth that of one NVLink
 */
public record Gpu(
    int index,
    String busId,
    Seat seat,
    int switchLinks,
    Map<String, Integer> peerLinks,
    double linkBandwidth)
    implements Endpoint {
  /** Copies the map. */
  public Gpu {
    peerLinks = Map.copyOf(peerLinks);
  }

  @Override
  public String name() {
    return "GPU" + index;
  }

  /** Returns the number of its NVLinks. */
  public int nvlinks() {
    return switchLinks + peerLinks.values().stream().mapToInt(Integer::intValue).sum();
  }

  /** Returns how many NVLinks can carry data to another GPU when nothing else uses them. */
  public int nvlinksTo(Gpu other) {
    int direct = directLinksTo(other);
    return direct > 0 ? direct : Math.min(switchLinks, other.switchLinks);
  }

  /**
   * Returns the NVLinks that join the two with no switch. A file may state them at one end only.
   */
  public int directLinksTo(Gpu other) {
    return Math.max(peerLinks.getOrDefault(other.busId, 0), other.peerLinks.getOrDefault(busId, 0));
  }
}
