package org.dl4jdist.report;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.bytedeco.javacpp.Pointer;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Span;
import org.jspecify.annotations.Nullable;

/**
 * Records one rank's spans. Internal: programs call {@code DistributedModel.trace}.
 *
 * <p>Ranks hand their spans to rank 0 every few steps and at the end of each {@code fit}, where
 * they are known to be together. So writing the files takes no collective, and can be done when a
 * job has failed or its JVM is exiting.
 */
public final class Tracer implements Spans, AutoCloseable {
  private static final int STEPS_PER_DELIVERY = 32;
  private static final long MEMORY_SAMPLE_NANOS = 100_000_000;

  private final ProcessGroup world;
  private final RunLog log;
  private final @Nullable TraceFiles files;
  private final long[] times = new long[StepRecord.TIMES];
  private final List<StepRecord> undelivered = new ArrayList<>();
  private final long[] examples = new long[STEPS_PER_DELIVERY];
  private final double[] losses = new double[STEPS_PER_DELIVERY];

  private List<Span> spans = new ArrayList<>();
  private @Nullable Span opening;
  private long openingStart;
  private long sampled = System.nanoTime() - MEMORY_SAMPLE_NANOS;
  private long residentBytes;

  /**
   * Starts to trace. This is a collective.
   *
   * @param file where rank 0 writes, or null to keep the figures in memory alone
   * @throws UncheckedIOException on every rank, if the file cannot be written
   */
  public Tracer(ProcessGroup world, String strategy, @Nullable Path file) {
    this.world = world;
    log = new RunLog(strategy, world.size(), System.nanoTime());
    TraceFiles opened = null;
    String refusal = "";
    if (world.rank() == 0 && file != null) {
      try {
        Log messages = world.settings().log(Log.Subsystem.TRAIN);
        opened = new TraceFiles(file, world.worldRank(), log, messages);
      } catch (IOException e) {
        refusal = String.valueOf(e.getMessage());
      }
    }
    files = opened;
    refusal = world.broadcastString(refusal, 0);
    if (!refusal.isEmpty()) {
      throw new UncheckedIOException(refusal, new IOException(refusal));
    }
  }

  /** Fails if a trace, or the report beside it, could not be written to this path. */
  public static void requireWritable(Path file) throws IOException {
    TraceFiles.requireWritable(file);
  }

  @Override
  public void end(Kind kind, String name, int micro, long start) {
    var span = new Span(world.rank(), activity(kind), name, micro, start, System.nanoTime());
    // Between steps, in evaluation for one, only the read of a step's batch may be of use.
    if (opening == null && kind != Kind.OPENING) {
      spans.clear();
    }
    if (kind == Kind.OPENING) {
      spans.removeIf(earlier -> earlier.startNanos() < start);
      opening = span;
      openingStart = spans.isEmpty() ? start : spans.get(spans.size() - 1).endNanos();
    }
    spans.add(span);
  }

  private static Activity activity(Kind kind) {
    return switch (kind) {
      case INPUT -> Activity.INPUT;
      case FORWARD -> Activity.FORWARD;
      case BACKWARD -> Activity.BACKWARD;
      case UPDATE -> Activity.UPDATE;
      case COMMUNICATION -> Activity.COMMUNICATION;
      case OPENING, WAIT -> Activity.WAIT;
      case BUBBLE -> Activity.BUBBLE;
    };
  }

  @Override
  public void batchDone(long batchExamples, double score) {
    if (opening == null) {
      return;
    }
    var step =
        new StepRecord(
            opening.startNanos(), openingStart, opening.endNanos(), System.nanoTime(), spans);
    step.addTimesTo(times);
    examples[undelivered.size()] = batchExamples;
    losses[undelivered.size()] = score;
    undelivered.add(step);
    spans = new ArrayList<>(spans.size());
    opening = null;
    if (undelivered.size() == STEPS_PER_DELIVERY) {
      deliver();
    }
  }

  @Override
  public void fitDone() {
    opening = null;
    deliver();
    if (files != null) {
      files.writeIfCheap();
    }
  }

  private void deliver() {
    if (undelivered.isEmpty()) {
      return;
    }
    if (System.nanoTime() - sampled >= MEMORY_SAMPLE_NANOS) {
      sampled = System.nanoTime();
      residentBytes = Pointer.physicalBytes();
    }
    long heap = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    var own = new Delivery(undelivered, times.clone(), residentBytes, heap);
    boolean root = world.rank() == 0;
    List<byte[]> parts =
        ByteCollectives.gather(world.communicator(), root ? new byte[0] : own.encode(), 0);
    if (root) {
      List<Delivery> all = new ArrayList<>(List.of(own));
      for (int rank = 1; rank < parts.size(); rank++) {
        all.add(Delivery.decode(parts.get(rank), rank));
      }
      log.add(all, examples, losses);
    }
    undelivered.clear();
  }

  /** Brings the files up to date, and returns the figures on every rank. This is a collective. */
  public RunReport report() {
    deliver();
    if (files != null) {
      files.write();
    }
    byte[] figures = world.rank() == 0 ? TraceJson.encode(log.snapshot().report()) : new byte[0];
    return TraceJson.decode(world.broadcastBytes(figures, 0));
  }

  /** Writes what rank 0 has. This is no collective. */
  @Override
  public void close() {
    if (files != null) {
      files.close();
    }
  }
}
