package org.dl4jdist.collectives.algorithm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The ranks of a communicator as algorithms see them: grouped into nodes, and in each node put in
 * one order for each ring. Lanes take the rings in turn. The arrays are shared; do not change them.
 */
final class Layout {
  private final List<List<int[]>> orders;
  private final List<int[]> rings = new ArrayList<>();
  private final int[] nodeOf;
  private final int ringCount;
  private final int fewest;
  private final int most;

  /** Takes, for each node, one or more orders of its ranks. */
  Layout(List<List<int[]>> orders) {
    this.orders = orders;
    var sizes = orders.stream().mapToInt(node -> node.get(0).length).summaryStatistics();
    fewest = sizes.getMin();
    most = sizes.getMax();
    nodeOf = new int[(int) sizes.getSum()];
    ringCount = orders.stream().mapToInt(List::size).max().orElseThrow();
    for (int node = 0; node < nodes(); node++) {
      for (int rank : members(node, 0)) {
        nodeOf[rank] = node;
      }
    }
    for (int lane = 0; lane < ringCount; lane++) {
      IntStream.Builder ring = IntStream.builder();
      for (int node = 0; node < nodes(); node++) {
        Arrays.stream(members(node, lane)).forEach(ring);
      }
      rings.add(ring.build().toArray());
    }
  }

  /** Returns nodes with so many ranks each, numbered node by node. */
  static Layout ofNodes(int... sizes) {
    List<List<int[]>> orders = new ArrayList<>();
    int first = 0;
    for (int size : sizes) {
      orders.add(List.of(IntStream.range(first, first + size).toArray()));
      first += size;
    }
    return new Layout(orders);
  }

  int size() {
    return nodeOf.length;
  }

  int nodes() {
    return orders.size();
  }

  int nodeOf(int rank) {
    return nodeOf[rank];
  }

  /** Returns the number of ranks in the smallest node. */
  int fewestPerNode() {
    return fewest;
  }

  /** Returns the number of ranks in the largest node. */
  int mostPerNode() {
    return most;
  }

  /** Returns a node's ranks in the order in which a lane's ring passes through them. */
  int[] members(int node, int lane) {
    List<int[]> own = orders.get(node);
    return own.get(lane % ringCount % own.size());
  }

  /** Returns the number of rings, not all of which need differ. */
  int rings() {
    return ringCount;
  }

  /** Returns all ranks in a lane's order, node by node. */
  int[] ring(int lane) {
    return rings.get(lane % ringCount);
  }

  /** Returns {@code amount} if there are several nodes, and otherwise 0. */
  double acrossNodes(double amount) {
    return nodes() > 1 ? amount : 0;
  }

  /** Returns the most ordered pairs of ranks that have their first in a node and second outside. */
  double pairsLeavingNode() {
    return (double) most * (size() - most);
  }

  /** Returns where a rank stands in an order. */
  static int position(int[] order, int rank) {
    int position = 0;
    while (order[position] != rank) {
      position++;
    }
    return position;
  }
}
