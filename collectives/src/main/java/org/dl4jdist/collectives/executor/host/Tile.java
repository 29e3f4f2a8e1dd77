package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;

/**
 * An accumulator for a run of elements that fits the first-level cache. JDK 17 turns loops over
 * arrays into vector instructions, but hardly any over memory outside the heap, so operands are
 * copied into arrays and the result is copied out. {@link FloatSum} is the exception.
 */
abstract class Tile {
  /** The size of each of a tile's two arrays. */
  static final int BYTES = 8 << 10;

  static Tile of(ElementType type) {
    return switch (type) {
      case FLOAT32 -> new FloatTile();
      case FLOAT64 -> new DoubleTile();
      case FLOAT16, BFLOAT16 -> new HalfTile(type);
      case INT64, UINT64 -> new LongTile(type);
      case INT32, UINT32 -> new IntTile(type);
      case INT8, UINT8, INT16, UINT16, BOOL -> new NarrowIntTile(type);
    };
  }

  /** Returns how many elements fit. */
  abstract int capacity();

  /** Sets the accumulator to the elements at an address. */
  abstract void load(long address, int count);

  /** Combines the accumulator, on the left, with the elements at an address. An average adds. */
  abstract void combine(ReduceOp reduction, long address, int count);

  abstract void divide(int divisor, int count);

  abstract void store(long address, int count);
}
