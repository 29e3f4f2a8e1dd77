package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;
import static org.dl4jdist.collectives.algorithm.Lane.NOBODY;

import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * Every rank talks only to its two neighbours. That moves the least data possible, in a number of
 * hops that grows with the ranks. Broadcast and reduce cut the ring at the root, into a chain.
 */
final class Ring implements Recipe {
  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return switch (operation) {
      case ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER, BROADCAST, REDUCE -> true;
      default -> false;
    };
  }

  @Override
  public int chunksPerPart(Operation operation, Layout layout) {
    return operation == Operation.ALL_REDUCE ? layout.size() : 1;
  }

  @Override
  public void write(Lane lane) {
    switch (lane.operation()) {
      case ALL_REDUCE -> spread(lane, reduceOwnChunk(lane));
      case REDUCE_SCATTER -> reduceOwnChunk(lane);
      case ALL_GATHER -> spread(lane, lane.step(lane.rank()).fromInput().toOutput());
      case BROADCAST -> broadcast(lane);
      default -> reduce(lane);
    }
  }

  /**
   * Chunk r starts just after rank r and goes round to it. Returns the step in which it arrives.
   */
  private static Lane.Draft reduceOwnChunk(Lane lane) {
    int previous = lane.ahead(-1);
    for (int hop = 1; hop < lane.size(); hop++) {
      lane.step(lane.ahead(-hop)).from(hop == 1 ? NOBODY : previous).fromInput().to(lane.ahead(1));
    }
    return lane.step(lane.rank()).from(previous).fromInput().toOutput().completing(true);
  }

  /** Sends this rank's chunk on from the step that made it, and passes on the others'. */
  private static void spread(Lane lane, Lane.Draft ownChunk) {
    ownChunk.to(lane.ahead(1));
    for (int hop = 1; hop < lane.size(); hop++) {
      int next = hop == lane.size() - 1 ? NOBODY : lane.ahead(1);
      lane.step(lane.ahead(-hop)).from(lane.ahead(-1)).toOutput().to(next);
    }
  }

  private static void broadcast(Lane lane) {
    int source = lane.rank() == lane.root() ? lane.rank() : lane.ahead(-1);
    int next = lane.ahead(1) == lane.root() ? NOBODY : lane.ahead(1);
    lane.step(0).from(source).to(next).toOutput();
  }

  private static void reduce(Lane lane) {
    boolean isRoot = lane.rank() == lane.root();
    int previous = lane.ahead(-1) == lane.root() ? NOBODY : lane.ahead(-1);
    int next = isRoot ? lane.rank() : lane.ahead(1);
    lane.step(0).from(previous).fromInput().to(next).completing(isRoot);
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int n = layout.size();
    if (operation.hasRoot()) {
      Latency chain = Latency.of(n - 1, layout.nodes() - 1);
      double passes = operation.reduces() ? pass(2, 1) : pass(1, 2);
      return new Cost(chain, 1, 1, layout.acrossNodes(1), passes, Flow.PIPELINE);
    }
    int laps = operation == Operation.ALL_REDUCE ? 2 : 1;
    double reducing = operation.reduces() ? 1 + (n - 1) * pass(2, 1) : 1;
    double spreading = operation == Operation.REDUCE_SCATTER ? 0 : 2 * (n - 1);
    double sent = laps * (n - 1.0) / n;
    int crossings = layout.nodes() == 1 ? 0 : Math.min(n - 1, layout.nodes());
    return new Cost(
        Latency.of(laps * (n - 1), laps * crossings),
        laps * (n - 1),
        sent,
        layout.acrossNodes(sent),
        (reducing + spreading) / n,
        Flow.RING);
  }
}
