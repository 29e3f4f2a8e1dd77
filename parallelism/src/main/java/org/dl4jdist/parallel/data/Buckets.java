package org.dl4jdist.parallel.data;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.shard.Vectors;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Transfer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Ranges of the flat gradients, each summed over the data ranks as soon as backward has filled it.
 * Layers write straight into them, and frozen parameters are in none.
 */
public final class Buckets {
  private static final long LARGEST_BY_DEFAULT = 25L << 20;

  private final List<Range> ranges = new ArrayList<>();
  private final Set<Writer> finished = new HashSet<>();
  private final List<Transfer> started = new ArrayList<>();
  private final @Nullable ProcessGroup group;
  private final Options options;
  private final Spans spans;
  private long examples;
  private int awaited;

  /**
   * How gradients travel.
   *
   * @param bytes the size of a bucket; 0 for a quarter of the model, but at most 25 MiB
   * @param overlap whether a bucket leaves during backward, or only after it
   */
  public record Options(long bytes, boolean overlap, GradientHook hook) {
    /** Returns the size of a bucket for gradients of so many bytes. */
    public long bytesFor(long modelBytes) {
      return bytes > 0 ? bytes : Math.min(LARGEST_BY_DEFAULT, (modelBytes + 3) / 4);
    }
  }

  /** A bucket: its place in the flat gradients, and the slots that write there. */
  record Range(long from, long to, INDArray gradients, Set<Writer> writers) {}

  /** A unit's slot. Tied units have slots of one name. */
  record Writer(String unit, String parameter) {}

  /**
   * Divides the gradients, from the last unit's to the first's. A bucket ends with a unit, or in a
   * model of one unit with a parameter, so it may be larger than asked.
   *
   * @param group null if there is only one data rank
   */
  Buckets(
      List<Unit> units, INDArray flat, @Nullable ProcessGroup group, Options options, Spans spans) {
    this.group = group;
    this.options = options;
    this.spans = spans;
    long width = flat.dataType().width();
    long trained =
        units.stream()
            .flatMap(u -> u.slots().stream())
            .filter(s -> !s.frozen())
            .mapToLong(Slot::length)
            .sum();
    long size = options.bytesFor(trained * width) / width;
    long end = flat.length();
    long start = end;
    Set<Writer> writers = new HashSet<>();
    for (int u = units.size() - 1; u >= 0; u--) {
      List<Slot> slots = units.get(u).slots();
      for (int s = slots.size() - 1; s >= 0; s--) {
        Slot slot = slots.get(s);
        if (slot.frozen()) {
          add(flat, start, end, writers);
          end = start - slot.length();
        } else {
          writers.add(new Writer(units.get(u).name(), slot.shard().name()));
        }
        start -= slot.length();
        if (end - start >= size && (s == 0 || units.size() == 1)) {
          add(flat, start, end, writers);
          end = start;
        }
      }
    }
    add(flat, start, end, writers);
  }

  private void add(INDArray flat, long from, long to, Set<Writer> writers) {
    if (from < to) {
      ranges.add(new Range(from, to, Vectors.range(flat, from, to), Set.copyOf(writers)));
    }
    writers.clear();
  }

  List<Range> ranges() {
    return ranges;
  }

  void begin(long stepExamples) {
    examples = stepExamples;
    finished.clear();
    started.clear();
    awaited = 0;
  }

  /** Sends the buckets that a slot has completed. They leave in order, so all ranks agree on it. */
  void finish(Unit unit, Slot slot) {
    if (group == null || !options.overlap) {
      return;
    }
    finished.add(new Writer(unit.name(), slot.shard().name()));
    while (started.size() < ranges.size()
        && finished.containsAll(ranges.get(started.size()).writers)) {
      startNext(group);
    }
  }

  private void startNext(ProcessGroup ranks) {
    int index = started.size();
    var bucket = new GradientHook.Bucket(index, ranges.get(index).gradients, examples, ranks);
    started.add(new Transfer("gradients", spans, () -> options.hook.start(bucket)::await));
  }

  /** Waits until the first {@code count} buckets hold their sums. */
  void await(int count) {
    if (group == null) {
      return;
    }
    while (started.size() < ranges.size()) {
      startNext(group);
    }
    for (; awaited < count; awaited++) {
      started.get(awaited).await();
    }
  }
}
