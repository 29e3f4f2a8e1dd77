package org.dl4jdist.collectives.control;

import java.util.Map;

/**
 * What every rank knows about one rank.
 *
 * @param rank its rank
 * @param node the index of its node, counted in the order of the nodes' lowest ranks; containers
 *     and network namespaces of one machine are different nodes
 * @param host its host's name, for messages
 * @param pid its process id on that host
 * @param card the values that it joined with
 */
public record Peer(int rank, int node, String host, long pid, Map<String, byte[]> card) {
  /** Returns words for messages, such as {@code rank 1 (pid 4711 on node7)}. */
  @Override
  public String toString() {
    return "rank " + rank + " (pid " + pid + " on " + host + ")";
  }
}
