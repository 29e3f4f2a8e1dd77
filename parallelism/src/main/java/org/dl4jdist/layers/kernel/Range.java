package org.dl4jdist.layers.kernel;

/** The indices from {@code from} up to {@code to}, out of {@code total}. */
public record Range(long from, long to, long total) {
  /** Returns all the indices. */
  static Range all(long total) {
    return new Range(0, total, total);
  }

  /** Returns one of {@code parts} runs whose lengths differ by at most one, the longer first. */
  static Range part(long total, int index, int parts) {
    long base = total / parts;
    long from = index * base + Math.min(index, total % parts);
    return new Range(from, from + base + (index < total % parts ? 1 : 0), total);
  }

  /** Returns the number of indices in the range. */
  public long length() {
    return to - from;
  }

  /** Returns the same range, with each index standing for {@code width} of them. */
  Range times(long width) {
    return new Range(from * width, to * width, total * width);
  }

  boolean contains(long index) {
    return index >= from && index < to;
  }
}
