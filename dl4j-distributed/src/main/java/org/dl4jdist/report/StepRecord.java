package org.dl4jdist.report;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Span;

/**
 * One step on one rank.
 *
 * @param openingStart with {@code openingEnd}, brackets the exchange that opened the step. All
 *     ranks were inside it at one moment, which is what clocks are aligned by.
 * @param spans in the order of their ends; but for communication, they nest as calls do
 */
record StepRecord(long start, long openingStart, long openingEnd, long end, List<Span> spans) {
  private static final Activity[] ACTIVITIES = Activity.values();
  private static final int MAX_NAME = 200;

  /** After a time for each {@link Activity}, {@link #addTimesTo} fills these. */
  static final int OVERLAPPED = ACTIVITIES.length;

  static final int WHOLE = OVERLAPPED + 1;
  static final int TIMES = WHOLE + 1;

  /** Adds nanoseconds. A span that lies inside another is taken off the outer one. */
  void addTimesTo(long[] times) {
    Deque<Span> outermost = new ArrayDeque<>();
    Deque<long[]> inFlight = new ArrayDeque<>();
    List<Span> waits = new ArrayList<>();
    for (Span span : spans) {
      if (span.activity() == Activity.COMMUNICATION) {
        long from = Math.max(start, span.startNanos());
        while (!inFlight.isEmpty() && inFlight.getLast()[1] >= from) {
          from = Math.min(from, inFlight.removeLast()[0]);
        }
        inFlight.addLast(new long[] {from, span.endNanos()});
        continue;
      }
      long own = length(span);
      while (!outermost.isEmpty() && outermost.getLast().startNanos() >= span.startNanos()) {
        own -= length(outermost.removeLast());
      }
      outermost.addLast(span);
      times[span.activity().ordinal()] += own;
      if (span.activity() == Activity.WAIT || span.activity() == Activity.BUBBLE) {
        waits.add(span);
      }
    }
    int next = 0;
    for (long[] flight : inFlight) {
      long hidden = flight[1] - flight[0];
      // One thread starts collectives and waits, so no wait straddles the end of a flight.
      for (; next < waits.size() && waits.get(next).endNanos() <= flight[1]; next++) {
        Span wait = waits.get(next);
        hidden -= Math.max(0, wait.endNanos() - Math.max(flight[0], wait.startNanos()));
      }
      times[Activity.COMMUNICATION.ordinal()] += flight[1] - flight[0];
      times[OVERLAPPED] += Math.max(0, hidden);
    }
    times[WHOLE] += end - start;
  }

  private static long length(Span span) {
    return span.endNanos() - span.startNanos();
  }

  /** Returns this step as seen by a clock that is {@code nanos} behind. */
  StepRecord earlierBy(long nanos) {
    List<Span> moved = new ArrayList<>(spans.size());
    for (Span span : spans) {
      long from = span.startNanos() - nanos;
      moved.add(
          new Span(
              span.rank(), span.activity(), span.name(), span.micro(), from, from + length(span)));
    }
    return new StepRecord(
        start - nanos, openingStart - nanos, openingEnd - nanos, end - nanos, moved);
  }

  void write(DataOutput out) throws IOException {
    out.writeLong(start);
    out.writeLong(openingStart);
    out.writeLong(openingEnd);
    out.writeLong(end);
    out.writeInt(spans.size());
    for (Span span : spans) {
      out.writeByte(span.activity().ordinal());
      out.writeUTF(span.name().substring(0, Math.min(MAX_NAME, span.name().length())));
      out.writeInt(span.micro());
      out.writeLong(span.startNanos());
      out.writeLong(span.endNanos());
    }
  }

  static StepRecord read(DataInput in, int rank) throws IOException {
    long start = in.readLong();
    long openingStart = in.readLong();
    long openingEnd = in.readLong();
    long end = in.readLong();
    List<Span> spans = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      Activity activity = ACTIVITIES[in.readByte()];
      String name = in.readUTF().intern();
      spans.add(new Span(rank, activity, name, in.readInt(), in.readLong(), in.readLong()));
    }
    return new StepRecord(start, openingStart, openingEnd, end, spans);
  }
}
