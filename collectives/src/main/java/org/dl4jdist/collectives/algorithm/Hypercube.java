package org.dl4jdist.collectives.algorithm;

/**
 * Fits any number of ranks onto a hypercube. Of the first pairs on the ring, as many as there are
 * ranks too many, the first is a <em>guest</em>: it gives its data to the second, its
 * <em>host</em>, and waits for the result. Corners keep the ring's order, so low dimensions stay
 * inside a node.
 */
final class Hypercube {
  private final Lane lane;
  private final int guests;

  Hypercube(Lane lane) {
    this.lane = lane;
    guests = lane.size() - corners(lane.size());
  }

  static int corners(int ranks) {
    return Integer.highestOneBit(ranks);
  }

  static int dimensions(Layout layout) {
    return Cost.log2(corners(layout.size()));
  }

  /** Returns how many dimensions, the highest, join ranks of different nodes. */
  static int networkDimensions(Layout layout) {
    int perNode = layout.mostPerNode();
    boolean aligned = Integer.bitCount(layout.size()) == 1 && perNode == layout.fewestPerNode();
    int local = aligned ? Cost.log2(perNode) : 0;
    return layout.nodes() == 1 ? 0 : dimensions(layout) - local;
  }

  boolean isGuest() {
    return lane.position() < 2 * guests && lane.position() % 2 == 0;
  }

  /** Returns a guest's host or a host's guest, and otherwise {@code NOBODY}. */
  int companion() {
    return lane.position() < 2 * guests ? lane.at(lane.position() ^ 1) : Lane.NOBODY;
  }

  int corner() {
    return lane.position() < 2 * guests ? lane.position() / 2 : lane.position() - guests;
  }

  /** Returns the rank whose corner differs from this rank's in one bit. */
  int partner(int bit) {
    int corner = corner() ^ bit;
    return lane.at(corner < guests ? 2 * corner + 1 : corner + guests);
  }
}
