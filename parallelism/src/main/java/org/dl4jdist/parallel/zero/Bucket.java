package org.dl4jdist.parallel.zero;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.shard.Vectors;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Neighbouring units whose parameters travel as one vector. They are all trainable or all frozen.
 *
 * @param index its place among this rank's buckets
 * @param start where it begins when all buckets lie one after another
 * @param parts which range of it each rank keeps; a range ignores the borders between parameters
 */
record Bucket(int index, long start, List<Unit> units, Parts parts) {

  /**
   * Groups units in order. A unit is never divided, and joins a bucket if that then has no more
   * than {@code limit} elements, or if either is too small to be worth a collective of its own.
   */
  static List<Bucket> group(List<Unit> units, long limit, int ranks) {
    List<Bucket> buckets = new ArrayList<>();
    List<Unit> open = new ArrayList<>();
    long length = 0;
    for (Unit unit : units) {
      if (unit.slots().isEmpty()) {
        continue;
      }
      boolean fits =
          length + unit.length() <= limit || Math.min(length, unit.length()) < limit / 16;
      if (!open.isEmpty() && !(fits && length <= 2 * limit && sameKind(open.get(0), unit))) {
        add(buckets, open, length, ranks);
        length = 0;
      }
      open.add(unit);
      length += unit.length();
    }
    if (!open.isEmpty()) {
      add(buckets, open, length, ranks);
    }
    return buckets;
  }

  private static boolean sameKind(Unit first, Unit second) {
    return first.trainable() == second.trainable();
  }

  private static void add(List<Bucket> buckets, List<Unit> units, long length, int ranks) {
    Bucket previous = buckets.isEmpty() ? null : buckets.get(buckets.size() - 1);
    long start = previous == null ? 0 : previous.start + previous.length();
    buckets.add(
        new Bucket(buckets.size(), start, List.copyOf(units), Parts.balanced(length, ranks)));
    units.clear();
  }

  long length() {
    return parts.total();
  }

  boolean trainable() {
    return units.get(0).trainable();
  }

  long[] counts() {
    return IntStream.range(0, parts.size()).mapToLong(parts::count).toArray();
  }

  /** A rank's range of a vector that is laid out as this bucket. */
  INDArray shardOf(INDArray whole, int rank) {
    return Vectors.range(whole, parts.offset(rank), parts.offset(rank + 1));
  }

  /** Each unit's range of such a vector, by the unit's name. */
  Map<String, INDArray> split(INDArray whole) {
    Map<String, INDArray> views = new HashMap<>();
    long at = 0;
    for (Unit unit : units) {
      views.put(unit.name(), Vectors.range(whole, at, at + unit.length()));
      at += unit.length();
    }
    return views;
  }
}
