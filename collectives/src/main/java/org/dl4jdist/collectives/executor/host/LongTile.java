package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.memory.Memory;

/** Reduces in long, signed or not. */
final class LongTile extends Tile {
  static final int CAPACITY = BYTES / Long.BYTES;

  private final long[] left = new long[CAPACITY];
  private final long[] right = new long[CAPACITY];
  private final boolean unsigned;

  LongTile(ElementType type) {
    unsigned = type.isUnsigned();
  }

  @Override
  int capacity() {
    return CAPACITY;
  }

  @Override
  void load(long address, int count) {
    Memory.read(address, left, count);
  }

  @Override
  void combine(ReduceOp reduction, long address, int count) {
    Memory.read(address, right, count);
    long[] a = left;
    long[] b = right;
    // Flipping the sign bit makes a signed comparison an unsigned one.
    long flip = unsigned ? Long.MIN_VALUE : 0;
    switch (reduction) {
      case SUM, AVG -> {
        for (int i = 0; i < count; i++) {
          a[i] += b[i];
        }
      }
      case PRODUCT -> {
        for (int i = 0; i < count; i++) {
          a[i] *= b[i];
        }
      }
      case MIN -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.min(a[i] ^ flip, b[i] ^ flip) ^ flip;
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.max(a[i] ^ flip, b[i] ^ flip) ^ flip;
        }
      }
      case BAND -> {
        for (int i = 0; i < count; i++) {
          a[i] &= b[i];
        }
      }
      case BOR -> {
        for (int i = 0; i < count; i++) {
          a[i] |= b[i];
        }
      }
      case BXOR -> {
        for (int i = 0; i < count; i++) {
          a[i] ^= b[i];
        }
      }
    }
  }

  @Override
  void divide(int divisor, int count) {
    for (int i = 0; i < count; i++) {
      left[i] = unsigned ? Long.divideUnsigned(left[i], divisor) : left[i] / divisor;
    }
  }

  @Override
  void store(long address, int count) {
    Memory.write(address, left, count);
  }
}
