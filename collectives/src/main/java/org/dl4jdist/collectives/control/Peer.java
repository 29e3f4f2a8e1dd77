package org.dl4jdist.collectives.control;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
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

  /** Returns words such as {@code rank 3} or {@code ranks 0-5, 7}. */
  public static String list(Collection<Integer> ranks) {
    List<Integer> sorted = ranks.stream().sorted().toList();
    List<String> runs = new ArrayList<>();
    int first = 0;
    while (first < sorted.size()) {
      int last = first;
      while (last + 1 < sorted.size() && sorted.get(last + 1) == sorted.get(last) + 1) {
        last++;
      }
      last = last - first < 2 ? first : last;
      runs.add(sorted.get(first) + (last == first ? "" : "-" + sorted.get(last)));
      first = last + 1;
    }
    return (sorted.size() == 1 ? "rank " : "ranks ") + String.join(", ", runs);
  }
}
