package org.dl4jdist.collectives.algorithm;

import static org.dl4jdist.collectives.algorithm.Cost.pass;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Cost.Flow;
import org.dl4jdist.collectives.algorithm.Cost.Latency;

/**
 * Bruck's algorithms: a rank talks to those 1, 2, 4, ... places away, and a message holds many
 * parts, so any number of ranks takes a logarithmic number of hops. With no data, that is the
 * dissemination barrier. A part's <em>offset</em> is how far ahead on the ring its rank is.
 */
final class Bruck implements Recipe {
  @Override
  public boolean supports(Operation operation, Layout layout, boolean uneven) {
    return switch (operation) {
      case ALL_GATHER, REDUCE_SCATTER, BARRIER -> true;
      // A rank forwards parts between two others, and cannot know their lengths if they differ.
      case ALL_TO_ALL -> !uneven;
      default -> false;
    };
  }

  @Override
  public int chunksPerSlot(Operation operation, Layout layout) {
    return operation == Operation.BARRIER ? 1 : layout.size() / 2;
  }

  @Override
  public void write(Lane lane) {
    switch (lane.operation()) {
      case ALL_GATHER -> allGather(lane);
      case REDUCE_SCATTER -> reduceScatter(lane);
      case ALL_TO_ALL -> allToAll(lane);
      default -> {
        for (int distance = 1; distance < lane.size(); distance *= 2) {
          lane.step(0).fromScratch(0).to(lane.ahead(distance));
          lane.step(0).from(lane.ahead(-distance)).toScratch(0);
        }
      }
    }
  }

  private static void allGather(Lane lane) {
    lane.step(lane.rank()).fromInput().toOutput();
    for (int distance = 1; distance < lane.size(); distance *= 2) {
      int count = Math.min(distance, lane.size() - distance);
      lane.step(parts(lane, offsets(0, count))).fromOutput().to(lane.ahead(-distance));
      lane.step(parts(lane, offsets(distance, count))).from(lane.ahead(distance)).toOutput();
    }
  }

  /** The all-gather backwards, with the partial results in scratch, by offset. */
  private static void reduceScatter(Lane lane) {
    int[] all = offsets(0, lane.size());
    lane.step(parts(lane, all)).fromInput().toScratch(all);
    for (int distance = Integer.highestOneBit(lane.size() - 1); distance >= 1; distance /= 2) {
      int count = Math.min(distance, lane.size() - distance);
      int[] given = offsets(distance, count);
      int[] kept = offsets(0, count);
      lane.step(parts(lane, given)).fromScratch(given).to(lane.ahead(distance));
      Lane.Draft sum = lane.step(parts(lane, kept)).from(lane.ahead(-distance)).fromScratch(kept);
      (distance == 1 ? sum.toOutput() : sum.toScratch(kept)).completing(distance == 1);
    }
  }

  /** A part stays at its first offset in scratch, and makes one hop for each bit of that offset. */
  private static void allToAll(Lane lane) {
    int[] all = offsets(0, lane.size());
    lane.step(parts(lane, all)).fromInput().toScratch(all);
    for (int distance = 1; distance < lane.size(); distance *= 2) {
      int bit = distance;
      int[] moving = Arrays.stream(all).filter(offset -> (offset & bit) != 0).toArray();
      lane.step(moving).fromScratch(moving).to(lane.ahead(distance));
      lane.step(moving).from(lane.ahead(-distance)).toScratch(moving);
    }
    int[] senders = Arrays.stream(all).map(offset -> lane.ahead(-offset)).toArray();
    lane.step(senders).fromScratch(all).toOutput();
  }

  private static int[] offsets(int first, int count) {
    return IntStream.range(first, first + count).toArray();
  }

  private static int[] parts(Lane lane, int[] offsets) {
    return Arrays.stream(offsets).map(lane::ahead).toArray();
  }

  @Override
  public Cost cost(Operation operation, Layout layout) {
    int n = layout.size();
    int hops = Cost.log2(n);
    double sent = 0;
    double crossing = 0;
    for (int distance = 1; distance < n; distance *= 2) {
      int withBit = n / (2 * distance) * distance + Math.max(0, n % (2 * distance) - distance);
      double parts = operation == Operation.ALL_TO_ALL ? withBit : Math.min(distance, n - distance);
      sent += parts / n;
      crossing += parts / n * Math.min(distance, layout.mostPerNode());
    }
    double passes =
        switch (operation) {
          case ALL_TO_ALL -> 2 + 2 * sent;
          case REDUCE_SCATTER -> 1 + sent * (1 + pass(2, 1));
          default -> 1.0 / n + 2 * sent;
        };
    return new Cost(
        Latency.of(hops, layout.acrossNodes(hops)),
        hops,
        sent,
        layout.acrossNodes(crossing),
        passes,
        Flow.PAIRS);
  }
}
