package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;

import java.util.stream.IntStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * Every rank sends straight to every rank that needs its data: a single hop, and a connection for
 * every pair. Reductions go in rank order, so all ranks compute the same bits.
 */
final class OneShot implements Recipe {
  /** A step names at most this many ranks. Beyond that, connections to all cost too much memory. */
  static final int MOST_RANKS = 64;

  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return switch (operation) {
      case GATHER, SCATTER -> true;
      case ALL_TO_ALL, SEND, RECEIVE -> false;
      default -> layout.size() <= MOST_RANKS;
    };
  }

  @Override
  public void write(Lane lane) {
    int rank = lane.rank();
    int root = lane.root();
    switch (lane.operation()) {
      case ALL_REDUCE -> {
        lane.step(0).fromInput().to(others(lane));
        lane.step(0).from(everyone(lane)).toOutput().completing(true);
      }
      case BARRIER -> {
        lane.step(0).fromScratch(0).to(others(lane));
        lane.step(0).from(others(lane)).toScratch(0);
      }
      case REDUCE_SCATTER -> reduceOwnChunk(lane);
      case ALL_GATHER -> spread(lane, lane.step(rank).fromInput().toOutput());
      case BROADCAST ->
          lane.step(0).from(root).to(rank == root ? others(lane) : new int[0]).toOutput();
      case REDUCE ->
          lane.step(0)
              .from(rank == root ? everyone(lane) : new int[] {rank})
              .to(root)
              .completing(rank == root);
      default -> {
        boolean gathers = lane.operation() == Operation.GATHER;
        // The root's own part comes last, so that no peer waits for that copy.
        for (int hop = rank == root ? 1 : lane.size(); hop <= lane.size(); hop++) {
          int peer = lane.ahead(hop);
          lane.step(peer).from(gathers ? peer : root).to(gathers ? root : peer);
        }
      }
    }
  }

  /** Sends chunk r to rank r, and returns the step that reduces this rank's. */
  static Lane.Draft reduceOwnChunk(Lane lane) {
    for (int peer : others(lane)) {
      lane.step(peer).fromInput().to(peer);
    }
    return lane.step(lane.rank()).from(everyone(lane)).toOutput().completing(true);
  }

  /** Sends this rank's chunk to all from the step that made it, and takes the others'. */
  static void spread(Lane lane, Lane.Draft ownChunk) {
    ownChunk.to(others(lane));
    for (int hop = 1; hop < lane.size(); hop++) {
      lane.step(lane.ahead(-hop)).from(lane.ahead(-hop)).toOutput();
    }
  }

  private static int[] everyone(Lane lane) {
    return IntStream.range(0, lane.size()).toArray();
  }

  /** Each rank starts with its own successor, so that they do not all write to one at once. */
  private static int[] others(Lane lane) {
    return IntStream.range(1, lane.size()).map(lane::ahead).toArray();
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int n = layout.size();
    boolean parts = operation.partsInput() || operation.partsOutput();
    double message = parts ? 1.0 / n : 1;
    double pairs = operation.hasRoot() ? n - layout.fewestPerNode() : layout.pairsLeavingNode();
    double passes =
        switch (operation) {
          case ALL_REDUCE, REDUCE_SCATTER -> n - 1 + pass(n, 1);
          case REDUCE -> pass(n, 1);
          case ALL_GATHER -> 2 * n - 1;
          default -> n;
        };
    return new Cost(
        Latency.of(1, layout.acrossNodes(1)),
        n - 1,
        (n - 1) * message,
        pairs * message,
        passes * message,
        Flow.PAIRS);
  }
}
