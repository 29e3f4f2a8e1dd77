package org.dl4jdist.collectives.algorithm;

import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * An all-to-all that sends each part straight to its rank. A step involves only one pair, so the
 * parts may have any lengths.
 */
final class Pairwise implements Recipe {
  /** A rank sends to this many peers before it waits for any, which hides their latency. */
  private static final int WINDOW = 8;

  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return operation == Operation.ALL_TO_ALL;
  }

  @Override
  public void write(Lane lane) {
    for (int first = 1; first < lane.size(); first += WINDOW) {
      int end = Math.min(lane.size(), first + WINDOW);
      for (int hop = first; hop < end; hop++) {
        lane.step(lane.ahead(hop)).fromInput().to(lane.ahead(hop));
      }
      if (first == 1) {
        lane.step(lane.rank()).fromInput().toOutput();
      }
      for (int hop = first; hop < end; hop++) {
        lane.step(lane.ahead(-hop)).from(lane.ahead(-hop)).toOutput();
      }
    }
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int n = layout.size();
    int windows = (n - 2) / WINDOW + 1;
    return new Cost(
        Latency.of(windows, layout.acrossNodes(windows)),
        n - 1,
        (n - 1.0) / n,
        layout.pairsLeavingNode() / n,
        (2.0 * n - 1) / n,
        Flow.PAIRS);
  }
}
