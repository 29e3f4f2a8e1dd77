package org.dl4jdist.parallel.pipeline;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.parallel.step.Action;

/**
 * The order of one rank's passes. Every schedule here is the same pattern: some forward passes to
 * warm up, then one forward and one backward in turn, then the remaining backward passes.
 *
 * @param chunks the stages on each rank; more than one interleaves them
 * @param allForwardFirst GPipe's order, which keeps every micro-batch's activations; if false, 1F1B
 */
public record Timetable(int ranks, int chunks, int microBatches, boolean allForwardFirst) {
  /** Returns the number of stages. */
  public int stages() {
    return ranks * chunks;
  }

  /** Returns a rank's actions in one training step. */
  public List<Action> actionsOf(int rank) {
    // Micro-batches pass through a chunk in rounds of one for each rank. A short last round is
    // planned as a full one, and its missing actions dropped, which cannot add a wait.
    int passes = (microBatches + ranks - 1) / ranks * stages();
    int warmUp = allForwardFirst ? passes : Math.min(passes, warmUp(rank));
    List<Action> actions = new ArrayList<>();
    for (int turn = 0; turn < passes + warmUp; turn++) {
      if (turn < passes) {
        actions.add(Action.forward(chunk(turn) * ranks + rank, micro(turn)));
      }
      if (turn >= warmUp) {
        int back = turn - warmUp;
        actions.add(Action.backward((chunks - 1 - chunk(back)) * ranks + rank, micro(back)));
      }
    }
    return actions.stream().filter(action -> action.micro() < microBatches).toList();
  }

  /** Returns the forward passes that fit in before the first gradient can come back. */
  private int warmUp(int rank) {
    int later = ranks - 1 - rank;
    return chunks == 1 ? later : 2 * later + (chunks - 1) * ranks;
  }

  private int chunk(int turn) {
    return turn / ranks % chunks;
  }

  private int micro(int turn) {
    return turn / stages() * ranks + turn % ranks;
  }
}
