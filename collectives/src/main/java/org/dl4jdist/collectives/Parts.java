package org.dl4jdist.collectives;

import java.util.Arrays;

/** How an array divides into one part a rank. The parts lie one after another, in rank order. */
public final class Parts {
  private final long[] offsets;

  private Parts(long[] offsets) {
    this.offsets = offsets;
  }

  /** Returns parts with the given numbers of elements, which may be zero. */
  public static Parts of(long... counts) {
    long[] offsets = new long[counts.length + 1];
    for (int rank = 0; rank < counts.length; rank++) {
      if (counts[rank] < 0) {
        throw new IllegalArgumentException(
            "The part of rank " + rank + " cannot have " + counts[rank] + " elements");
      }
      offsets[rank + 1] = Math.addExact(offsets[rank], counts[rank]);
    }
    return new Parts(offsets);
  }

  /** Divides {@code total} elements as evenly as can be; the first parts are the larger ones. */
  public static Parts balanced(long total, int ranks) {
    long[] counts = new long[ranks];
    Arrays.setAll(counts, rank -> total / ranks + (rank < total % ranks ? 1 : 0));
    return of(counts);
  }

  /** Returns the number of parts. */
  public int size() {
    return offsets.length - 1;
  }

  /** Returns the index of the first element of a rank's part. */
  public long offset(int rank) {
    return offsets[rank];
  }

  /** Returns the number of elements in a rank's part. */
  public long count(int rank) {
    return offsets[rank + 1] - offsets[rank];
  }

  /** Returns the number of elements in all parts. */
  public long total() {
    return offsets[size()];
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Parts parts && Arrays.equals(offsets, parts.offsets);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(offsets);
  }

  @Override
  public String toString() {
    long[] counts = new long[size()];
    Arrays.setAll(counts, this::count);
    return Arrays.toString(counts);
  }
}
