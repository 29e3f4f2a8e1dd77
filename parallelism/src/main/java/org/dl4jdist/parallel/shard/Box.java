package org.dl4jdist.parallel.shard;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** An axis-aligned block of a tensor: an offset and a size on each axis. Immutable. */
public final class Box {
  private final long[] offsets;
  private final long[] sizes;
  private final long length;

  /** The block that starts at {@code offsets} and has the shape {@code sizes}. */
  public Box(long[] offsets, long[] sizes) {
    if (offsets.length != sizes.length) {
      throw new IllegalArgumentException(
          "A box has " + offsets.length + " offsets but " + sizes.length + " sizes");
    }
    this.offsets = offsets.clone();
    this.sizes = sizes.clone();
    long product = 1;
    for (int axis = 0; axis < sizes.length; axis++) {
      if (offsets[axis] < 0 || sizes[axis] < 0 || offsets[axis] + sizes[axis] < 0) {
        throw new IllegalArgumentException("A box is out of range on axis " + axis + ": " + this);
      }
      product = Math.multiplyExact(product, sizes[axis]);
    }
    length = product;
  }

  /** All of a tensor of this shape. */
  public static Box whole(long... shape) {
    return new Box(new long[shape.length], shape);
  }

  /** The number of axes. */
  public int axes() {
    return sizes.length;
  }

  /** Where the box starts on each axis. */
  public long[] offsets() {
    return offsets.clone();
  }

  /** The shape of the box. */
  public long[] sizes() {
    return sizes.clone();
  }

  /** The number of elements. */
  public long length() {
    return length;
  }

  /** This box with one axis set to the coordinates from {@code from} up to {@code to}. */
  public Box with(int axis, long from, long to) {
    long[] newOffsets = offsets.clone();
    long[] newSizes = sizes.clone();
    newOffsets[axis] = from;
    newSizes[axis] = to - from;
    return new Box(newOffsets, newSizes);
  }

  /** The elements that are in both boxes, or null if there are none. */
  public @Nullable Box intersect(Box other) {
    long[] start = new long[axes()];
    long[] size = new long[axes()];
    for (int axis = 0; axis < axes(); axis++) {
      start[axis] = Math.max(offsets[axis], other.offsets[axis]);
      size[axis] = Math.min(end(axis), other.end(axis)) - start[axis];
      if (size[axis] <= 0) {
        return null;
      }
    }
    return new Box(start, size);
  }

  /** Whether every element of {@code other} is in this box. */
  public boolean contains(Box other) {
    return axes() == other.axes() && (other.length == 0 || other.equals(intersect(other)));
  }

  long offset(int axis) {
    return offsets[axis];
  }

  long size(int axis) {
    return sizes[axis];
  }

  private long end(int axis) {
    return offsets[axis] + sizes[axis];
  }

  /** The axis that is {@code depth} places from the slowest-changing one in this order. */
  int axisAt(int depth, char order) {
    return order == 'c' ? depth : axes() - 1 - depth;
  }

  /** Where the first element of {@code inner} lies when this box is laid out in this order. */
  long positionOf(Box inner, char order) {
    long position = 0;
    for (int depth = 0; depth < axes(); depth++) {
      int axis = axisAt(depth, order);
      position = position * sizes[axis] + inner.offsets[axis] - offsets[axis];
    }
    return position;
  }

  /** The boxes that cover a range of this box's layout: at most two for each axis, in order. */
  List<Box> range(long from, long to, char order) {
    List<Box> boxes = new ArrayList<>();
    addRange(from, to, order, 0, boxes);
    return boxes;
  }

  private void addRange(long from, long to, char order, int depth, List<Box> boxes) {
    if (from >= to) {
      return;
    }
    if (to - from == length) {
      boxes.add(this);
      return;
    }
    // A range is the tail of one row, then whole rows, then the head of another.
    int axis = axisAt(depth, order);
    long rowLength = length / sizes[axis];
    for (long at = from; at < to; ) {
      long row = offsets[axis] + at / rowLength;
      long within = at % rowLength;
      long wholeRows = within == 0 ? (to - at) / rowLength : 0;
      if (wholeRows > 0) {
        boxes.add(with(axis, row, row + wholeRows));
        at += wholeRows * rowLength;
      } else {
        long count = Math.min(to - at, rowLength - within);
        with(axis, row, row + 1).addRange(within, within + count, order, depth + 1, boxes);
        at += count;
      }
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Box box
        && Arrays.equals(offsets, box.offsets)
        && Arrays.equals(sizes, box.sizes);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(offsets) + Arrays.hashCode(sizes);
  }

  /** The box as NumPy would index it: {@code [0:4,2:3]}. */
  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(",", "[", "]");
    for (int axis = 0; axis < axes(); axis++) {
      text.add(offsets[axis] + ":" + end(axis));
    }
    return text.toString();
  }
}
