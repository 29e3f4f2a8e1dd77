package org.dl4jdist.report;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;

/**
 * The figures of a traced run, and their pictures. Times are seconds spent inside training steps:
 * evaluation, saves and whatever else happens between steps are left out.
 *
 * @param strategy as {@code Strategy.parse} takes it
 * @param steps how many batches were traced
 * @param examples how many they held, over all ranks
 * @param ranks where each rank's time went, in rank order
 * @param history the whole run, in at most 512 stretches
 * @param timeline all ranks' spans in the last few steps
 */
public record RunReport(
    String strategy,
    long steps,
    long examples,
    List<Rank> ranks,
    List<Stretch> history,
    List<Span> timeline)
    implements Serializable {
  /** What a rank was doing. */
  public enum Activity {
    /** Reading a batch. */
    INPUT,
    /** A layer's forward pass. */
    FORWARD,
    /** A layer's backward pass. */
    BACKWARD,
    /** The optimizer. */
    UPDATE,
    /** A collective in the background, from its start until the rank saw that it had ended. */
    COMMUNICATION,
    /** Waiting for a collective. */
    WAIT,
    /** Waiting for another pipeline stage. */
    BUBBLE
  }

  /**
   * One rank's time. The times from {@code input} to {@code bubble} do not overlap; what they leave
   * of {@code seconds} went to listeners and bookkeeping.
   *
   * @param communication how long at least one collective was in the background
   * @param overlapped the part of that during which the rank did not wait
   * @param residentBytes the most memory that the rank's process was seen to hold
   * @param heapBytes the most of the Java heap that it was seen to use
   */
  public record Rank(
      int rank,
      double seconds,
      double input,
      double forward,
      double backward,
      double update,
      double waiting,
      double bubble,
      double communication,
      double overlapped,
      long residentBytes,
      long heapBytes)
      implements Serializable {
    /** Returns the share of the communication that was hidden behind other work, from 0 to 1. */
    public double overlap() {
      return communication == 0 ? 0 : overlapped / communication;
    }

    /** Returns the share of the time that was lost to pipeline bubbles, from 0 to 1. */
    public double bubbleShare() {
      return seconds == 0 ? 0 : bubble / seconds;
    }
  }

  /**
   * Some consecutive steps; in a short run, one.
   *
   * @param lastStep counts traced steps from 1
   * @param seconds rank 0's
   * @param loss the mean of the steps' scores
   * @param residentBytes the most that any rank's process was seen to hold
   */
  public record Stretch(
      long lastStep, long steps, long examples, double seconds, double loss, long residentBytes)
      implements Serializable {
    /** Returns the throughput of all ranks together. */
    public double examplesPerSecond() {
      return seconds == 0 ? 0 : (double) examples / seconds;
    }
  }

  /**
   * One piece of a rank's work.
   *
   * @param name the layer, or what was sent or awaited
   * @param micro the micro-batch, or -1 if the span belongs to the whole step
   * @param startNanos on rank 0's clock, since tracing began
   */
  public record Span(
      int rank, Activity activity, String name, int micro, long startNanos, long endNanos)
      implements Serializable {}

  /** Copies the lists. */
  public RunReport {
    ranks = List.copyOf(ranks);
    history = List.copyOf(history);
    timeline = List.copyOf(timeline);
  }

  /**
   * Reads the figures in a trace file.
   *
   * @throws IOException if it is not a trace of this library's, or is from a later release
   */
  public static RunReport read(Path trace) throws IOException {
    return TraceJson.read(trace);
  }

  /** Returns the throughput of all ranks together, over the whole run. */
  public double examplesPerSecond() {
    double seconds = ranks.get(0).seconds();
    return seconds == 0 ? 0 : (double) examples / seconds;
  }

  /** Returns the rank that holds the others up, which is the one that waited least for them. */
  public Rank slowestRank() {
    return ranks.stream()
        .min(Comparator.comparingDouble(rank -> rank.waiting() + rank.bubble()))
        .orElseThrow();
  }

  /** Returns the report as a page that needs no other file, no script and no network. */
  public String html() {
    return Page.of(this);
  }

  /** Returns the timeline as an SVG picture. */
  public String timelineSvg() {
    return Timeline.svg(this);
  }

  @Override
  public String toString() {
    return "RunReport[%d steps on %d ranks, %s]".formatted(steps, ranks.size(), strategy);
  }
}
