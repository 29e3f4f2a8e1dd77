package org.dl4jdist.launch;

import org.dl4jdist.collectives.rendezvous.Placement;
import org.jspecify.annotations.Nullable;

/**
 * One machine's part of a job.
 *
 * @param index this node's number among the {@code nodes}
 * @param firstRank the lowest of the {@code ranks} consecutive ranks that run here
 * @param masterAddress where rank 0 waits for the others; null on one machine, for loopback
 * @param masterPort its port there; 0 to have one chosen
 */
public record Node(
    int index,
    int nodes,
    int firstRank,
    int ranks,
    int worldSize,
    @Nullable String masterAddress,
    int masterPort) {

  /** Checks that the numbers fit together. */
  public Node {
    if (ranks < 1 || worldSize > Placement.MAX_SIZE) {
      throw new IllegalArgumentException(
          "a job has 1 to %d ranks, not %d".formatted(Placement.MAX_SIZE, worldSize));
    }
    if (index < 0 || index >= nodes) {
      throw new IllegalArgumentException(
          "with %d nodes, --node-rank goes from 0 to %d, not %d"
              .formatted(nodes, nodes - 1, index));
    }
    if (firstRank < 0 || firstRank > worldSize - ranks) {
      throw new IllegalArgumentException(
          "ranks %d to %d do not fit in a job of %d"
              .formatted(firstRank, firstRank + ranks - 1, worldSize));
    }
    if (masterPort < 0 || masterPort > 65535) {
      throw new IllegalArgumentException("a port is a number up to 65535, not " + masterPort);
    }
  }

  /** Returns a whole job on this machine. */
  public static Node alone(int ranks) {
    return new Node(0, 1, 0, ranks, ranks, null, 0);
  }

  boolean hasAllRanks() {
    return ranks == worldSize;
  }
}
