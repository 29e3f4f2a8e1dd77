package org.dl4jdist.collectives.topology;

/** What lies between two devices, best first, in the words of {@code nvidia-smi topo -m}. */
public enum PathType {
  /** Nothing: they are the same device. */
  LOC,
  /** NVLinks, direct or through an NVSwitch; also AMD's xGMI links. */
  NVL,
  /** At most one PCIe switch. */
  PIX,
  /** Several PCIe switches. */
  PXB,
  /** A PCIe host bridge, which is part of a CPU. */
  PHB,
  /** Two host bridges of one NUMA node. */
  NODE,
  /** The link between NUMA nodes. */
  SYS;

  /** Returns whether this path is as good as another, or better. */
  public boolean isWithin(PathType limit) {
    return compareTo(limit) <= 0;
  }
}
