package org.dl4jdist.report;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.report.RunReport.Stretch;

/** Every step of a run in a bounded list: whenever it is full, neighbours are merged. */
final class History {
  static final int MAX_STRETCHES = 512;

  private List<Stretch> stretches = new ArrayList<>();
  private long width = 1;
  private long steps;

  /** Adds a step, and returns it as a stretch of its own. */
  Stretch add(long examples, double seconds, double loss, long residentBytes) {
    var step = new Stretch(++steps, 1, examples, seconds, loss, residentBytes);
    int last = stretches.size() - 1;
    if (last >= 0 && stretches.get(last).steps() < width) {
      stretches.set(last, merge(stretches.get(last), step));
      return step;
    }
    if (stretches.size() == MAX_STRETCHES) {
      List<Stretch> halved = new ArrayList<>();
      for (int i = 0; i < MAX_STRETCHES; i += 2) {
        halved.add(merge(stretches.get(i), stretches.get(i + 1)));
      }
      stretches = halved;
      width *= 2;
    }
    stretches.add(step);
    return step;
  }

  List<Stretch> stretches() {
    return List.copyOf(stretches);
  }

  private static Stretch merge(Stretch first, Stretch second) {
    long steps = first.steps() + second.steps();
    double losses = first.loss() * (double) first.steps() + second.loss() * (double) second.steps();
    return new Stretch(
        second.lastStep(),
        steps,
        first.examples() + second.examples(),
        first.seconds() + second.seconds(),
        losses / (double) steps,
        Math.max(first.residentBytes(), second.residentBytes()));
  }
}
