package org.dl4jdist.parallel.shard;

import java.util.ArrayList;
import java.util.List;

/**
 * Some elements of one parameter, and how they lie in memory: the boxes one after another, each in
 * the parameter's order. The boxes do not overlap, and there may be none.
 *
 * @param parameter whose elements these are
 * @param boxes blocks in the parameter's logical coordinates
 */
public record Shard(Parameter parameter, List<Box> boxes) {

  /** Receives one stretch of elements that is contiguous in two shards. */
  @FunctionalInterface
  public interface Runs {
    /** The stretch starts at position {@code from} in one shard and {@code to} in the other. */
    void accept(long from, long to, long length);
  }

  /** Checks that the boxes lie within the parameter, and drops empty ones. */
  public Shard {
    for (Box box : boxes) {
      if (!parameter.bounds().contains(box)) {
        throw new IllegalArgumentException(
            box + " lies outside " + parameter.name() + parameter.bounds());
      }
    }
    boxes = boxes.stream().filter(box -> box.length() > 0).toList();
  }

  /** All of a parameter, laid out as in DL4J's flat view. */
  public static Shard whole(Parameter parameter) {
    return new Shard(parameter, List.of(parameter.bounds()));
  }

  /** The coordinates from {@code from} up to {@code to} on one axis, and all of the other axes. */
  public static Shard along(Parameter parameter, int axis, long from, long to) {
    return new Shard(parameter, List.of(parameter.bounds().with(axis, from, to)));
  }

  /** The parameter's name. */
  public String name() {
    return parameter.name();
  }

  /** The number of elements. */
  public long length() {
    return boxes.stream().mapToLong(Box::length).sum();
  }

  /** The shard at the positions from {@code from} up to {@code to} of this one's memory. */
  public Shard slice(long from, long to) {
    if (from < 0 || from > to || to > length()) {
      throw new IndexOutOfBoundsException(from + " to " + to + " is not within " + this);
    }
    List<Box> cut = new ArrayList<>();
    long start = 0;
    for (Box box : boxes) {
      cut.addAll(
          box.range(
              Math.max(from - start, 0), Math.min(to - start, box.length()), parameter.order()));
      start += box.length();
    }
    return new Shard(parameter, cut);
  }

  /** Reports the elements that this shard shares with another shard of the same parameter. */
  public void forEachRun(Shard target, Runs runs) {
    long sourceStart = 0;
    for (Box source : boxes) {
      long targetStart = 0;
      for (Box into : target.boxes) {
        Box shared = source.intersect(into);
        if (shared != null) {
          forEachRun(shared, source, sourceStart, into, targetStart, runs);
        }
        targetStart += into.length();
      }
      sourceStart += source.length();
    }
  }

  private void forEachRun(
      Box shared, Box source, long sourceStart, Box target, long targetStart, Runs runs) {
    char order = parameter.order();
    // A run grows from the fastest axis outwards for as long as both layouts are spanned whole.
    long runLength = 1;
    int depth = shared.axes();
    while (depth > 0) {
      int axis = shared.axisAt(--depth, order);
      runLength *= shared.size(axis);
      if (shared.size(axis) != source.size(axis) || shared.size(axis) != target.size(axis)) {
        break;
      }
    }
    long[] corner = shared.offsets();
    long[] sizes = shared.sizes();
    for (long run = 0; run < shared.length() / runLength; run++) {
      long rest = run;
      for (int outer = depth - 1; outer >= 0; outer--) {
        int axis = shared.axisAt(outer, order);
        corner[axis] = shared.offset(axis) + rest % shared.size(axis);
        rest /= shared.size(axis);
      }
      Box first = new Box(corner, sizes);
      runs.accept(
          sourceStart + source.positionOf(first, order),
          targetStart + target.positionOf(first, order),
          runLength);
    }
  }

  @Override
  public String toString() {
    return name() + boxes;
  }
}
