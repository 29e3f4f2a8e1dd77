package org.dl4jdist.report;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.report.RunReport.Span;

/** Lays spans out side by side, so that none overlaps another in its lane. */
final class Lanes {
  private final List<Long> ends = new ArrayList<>();

  /** Returns the first lane that is free when the span starts. */
  int place(Span span) {
    for (int lane = 0; lane < ends.size(); lane++) {
      if (ends.get(lane) <= span.startNanos()) {
        ends.set(lane, span.endNanos());
        return lane;
      }
    }
    ends.add(span.endNanos());
    return ends.size() - 1;
  }

  int count() {
    return ends.size();
  }
}
