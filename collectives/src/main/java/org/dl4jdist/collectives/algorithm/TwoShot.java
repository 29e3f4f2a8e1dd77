package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;

import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * An all-reduce as a one-shot reduce-scatter and a one-shot all-gather: as little data as a ring
 * moves, in two hops. It suits ranks that all reach each other equally well.
 */
final class TwoShot implements Recipe {
  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return operation == Operation.ALL_REDUCE && layout.size() <= OneShot.MOST_RANKS;
  }

  @Override
  public int chunksPerPart(Operation operation, Layout layout) {
    return layout.size();
  }

  @Override
  public void write(Lane lane) {
    OneShot.spread(lane, OneShot.reduceOwnChunk(lane));
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int n = layout.size();
    return new Cost(
        Latency.of(2, layout.acrossNodes(2)),
        2 * (n - 1),
        2 * (n - 1.0) / n,
        2 * layout.pairsLeavingNode() / n,
        (2 * (n - 1) + pass(n, n)) / n,
        Flow.PAIRS);
  }
}
