package org.dl4jdist.collectives.topology;

/** A GPU, or one port of a NIC. */
public sealed interface Endpoint permits Gpu, Port {
  /** Returns the name to show, such as {@code GPU0} or {@code mlx5_0}. */
  String name();

  /** Returns the PCI address in sysfs's form, or the empty text for a NIC that has none. */
  String busId();

  /** Returns where it is plugged in. */
  Seat seat();
}
