package org.dl4jdist.report;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Span;
import org.dl4jdist.report.RunReport.Stretch;

/**
 * Rank 0's record of a run, in bounded memory: totals, a history that grows coarser, and all ranks'
 * spans in the latest steps. A shutdown hook may read it while training adds to it.
 */
final class RunLog {
  static final int MAX_SPANS = 100_000;

  private static final int TIMELINE_STEPS = 3;
  private static final int TIMELINE_SPANS = 3_000;

  /** One step, with each rank's record of it. */
  record Step(Stretch figures, List<StepRecord> ranks) {
    int spans() {
      return ranks.stream().mapToInt(rank -> rank.spans().size() + 1).sum();
    }
  }

  /** The figures and the steps as they were at one moment. */
  record Snapshot(RunReport report, List<Step> steps) {}

  private final String strategy;
  private final History history = new History();
  private final Deque<Step> latest = new ArrayDeque<>();
  private final long origin;

  /** How far each rank's clock is ahead of rank 0's. */
  private final long[] offsets;

  private List<Delivery> last;
  private long spans;

  RunLog(String strategy, int ranks, long origin) {
    this.strategy = strategy;
    this.origin = origin;
    offsets = new long[ranks];
    var nothing = new Delivery(List.of(), new long[StepRecord.TIMES], 0, 0);
    last = IntStream.range(0, ranks).mapToObj(rank -> nothing).toList();
  }

  /** Adds the same steps from every rank, with the examples and the loss of each. */
  synchronized void add(List<Delivery> deliveries, long[] examples, double[] losses) {
    List<StepRecord> own = deliveries.get(0).steps();
    for (int rank = 1; rank < offsets.length; rank++) {
      offsets[rank] = align(offsets[rank], own, deliveries.get(rank).steps());
    }
    long resident = deliveries.stream().mapToLong(Delivery::residentBytes).max().orElse(0);
    for (int i = 0; i < own.size(); i++) {
      List<StepRecord> ranks = new ArrayList<>();
      for (int rank = 0; rank < offsets.length; rank++) {
        ranks.add(deliveries.get(rank).steps().get(i).earlierBy(origin + offsets[rank]));
      }
      double seconds = seconds(own.get(i).end() - own.get(i).start());
      latest.addLast(new Step(history.add(examples[i], seconds, losses[i], resident), ranks));
      spans += latest.getLast().spans();
      while (spans > MAX_SPANS && latest.size() > 1) {
        spans -= latest.removeFirst().spans();
      }
    }
    last = IntStream.range(0, offsets.length).mapToObj(r -> totals(deliveries.get(r), r)).toList();
  }

  private Delivery totals(Delivery now, int rank) {
    return new Delivery(
        List.of(),
        now.times(),
        Math.max(now.residentBytes(), last.get(rank).residentBytes()),
        Math.max(now.heapBytes(), last.get(rank).heapBytes()));
  }

  /**
   * No rank leaves a step's opening exchange before all have entered it, which bounds the offset
   * from both sides. An offset within the bounds stands, so ranks that share a clock keep 0; one
   * that has drifted out of them is estimated anew from when the two left the exchanges.
   */
  private static long align(long offset, List<StepRecord> reference, List<StepRecord> other) {
    long least = Long.MIN_VALUE;
    long most = Long.MAX_VALUE;
    long[] atExit = new long[reference.size()];
    for (int i = 0; i < atExit.length; i++) {
      least = Math.max(least, other.get(i).openingStart() - reference.get(i).openingEnd());
      most = Math.min(most, other.get(i).openingEnd() - reference.get(i).openingStart());
      atExit[i] = other.get(i).openingEnd() - reference.get(i).openingEnd();
    }
    if (least <= offset && offset <= most) {
      return offset;
    }
    Arrays.sort(atExit);
    return Math.max(least, Math.min(most, atExit[atExit.length / 2]));
  }

  synchronized Snapshot snapshot() {
    List<Span> timeline = new ArrayList<>();
    Iterator<Step> newest = latest.descendingIterator();
    for (int i = 0; i < TIMELINE_STEPS && newest.hasNext(); i++) {
      Step step = newest.next();
      if (i > 0 && timeline.size() + step.spans() > TIMELINE_SPANS) {
        break;
      }
      timeline.addAll(0, step.ranks.stream().flatMap(rank -> rank.spans().stream()).toList());
    }
    List<Stretch> stretches = history.stretches();
    var report =
        new RunReport(
            strategy,
            stretches.stream().mapToLong(Stretch::steps).sum(),
            stretches.stream().mapToLong(Stretch::examples).sum(),
            IntStream.range(0, offsets.length).mapToObj(this::rank).toList(),
            stretches,
            timeline);
    return new Snapshot(report, List.copyOf(latest));
  }

  private RunReport.Rank rank(int rank) {
    Delivery totals = last.get(rank);
    long[] times = totals.times();
    return new RunReport.Rank(
        rank,
        seconds(times[StepRecord.WHOLE]),
        seconds(times, Activity.INPUT),
        seconds(times, Activity.FORWARD),
        seconds(times, Activity.BACKWARD),
        seconds(times, Activity.UPDATE),
        seconds(times, Activity.WAIT),
        seconds(times, Activity.BUBBLE),
        seconds(times, Activity.COMMUNICATION),
        seconds(times[StepRecord.OVERLAPPED]),
        totals.residentBytes(),
        totals.heapBytes());
  }

  private static double seconds(long[] times, Activity activity) {
    return seconds(times[activity.ordinal()]);
  }

  private static double seconds(long nanos) {
    return (double) nanos / 1e9;
  }
}
