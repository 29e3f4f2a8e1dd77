package org.dl4jdist.parallel.zero;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Setup;

/**
 * The data ranks, divided for hybrid sharding: a few neighbours share one copy of the model, and
 * the copies are replicas of each other. With full sharding there is one copy.
 *
 * @param data all data ranks
 * @param gradients the ranks of this copy, for reduce-scatters
 * @param parameters the same ranks, for all-gathers, which must not queue behind gradients
 * @param replicas the ranks that have the same shard, one from each copy
 */
record ShardGroups(
    ProcessGroup data, ProcessGroup gradients, ProcessGroup parameters, ProcessGroup replicas) {

  /** Makes the groups; collective. The mesh orders ranks by node, so neighbours share one. */
  static ShardGroups of(Setup setup, int shards) {
    ProcessGroup data = setup.mesh().newGroup(Setup.DATA);
    int size =
        shards == ZeroOptions.ALL
            ? data.size()
            : shards == ZeroOptions.NODE ? perNode(data) : shards;
    if (data.size() % size != 0) {
      throw new IllegalArgumentException(
          String.format(
              "shard=%d does not divide the %d data ranks. Give a divisor, or shard=node.",
              size, data.size()));
    }
    int rank = data.rank();
    return new ShardGroups(
        data,
        data.split(rank / size, rank),
        data.split(rank / size, rank),
        data.split(rank % size, rank));
  }

  private static int perNode(ProcessGroup data) {
    List<Integer> nodes = IntStream.range(0, data.size()).mapToObj(data::nodeOf).toList();
    List<Integer> counts =
        nodes.stream().distinct().map(node -> Collections.frequency(nodes, node)).toList();
    if (counts.stream().distinct().count() > 1) {
      throw new IllegalArgumentException(
          "shard=node needs the same number of data ranks on every node, but they have "
              + counts
              + ". Give shard a number that divides them all, or leave it out.");
    }
    return counts.get(0);
  }

  /** Which shard of each bucket this rank keeps. */
  int shard() {
    return gradients.rank();
  }

  int shards() {
    return gradients.size();
  }

  boolean isHybrid() {
    return replicas.size() > 1;
  }

  /** Closes the groups that are not the mesh's. */
  void close() {
    try (gradients;
        parameters) {
      replicas.close();
    }
  }
}
