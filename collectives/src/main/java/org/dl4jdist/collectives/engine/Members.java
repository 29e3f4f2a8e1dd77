package org.dl4jdist.collectives.engine;

import java.util.List;
import org.dl4jdist.collectives.control.Peer;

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
    return id == WORLD ? "the world" : "the group of " + Peer.list(worldRanks);
  }
}
