package org.dl4jdist.collectives.engine;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * Who is in a communicator.
 *
 * @param id its identity, the same on all its ranks
 * @param worldRanks each member's rank in the world
 * @param rank this rank's number in it
 */
record Members(long id, List<Integer> worldRanks, int rank) {
  /** The identity of the world. */
  static final long WORLD = 0;

  int size() {
    return worldRanks.size();
  }

  int worldRank(int member) {
    return worldRanks.get(member);
  }

  /** Returns the world ranks of all other members. */
  List<Integer> others() {
    return worldRanks.stream().filter(other -> other != worldRank(rank)).toList();
  }

  /** Returns words for messages, such as {@code the group of ranks 0, 2}. */
  String name() {
    return id == WORLD ? "the world" : "the group of " + list(worldRanks);
  }

  /** Returns words such as {@code rank 3} or {@code ranks 0-5, 7}. */
  static String list(Collection<Integer> ranks) {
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
