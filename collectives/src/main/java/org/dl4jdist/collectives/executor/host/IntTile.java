package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.memory.Memory;

/** Reduces in int, signed or not. */
class IntTile extends Tile {
  static final int CAPACITY = BYTES / Integer.BYTES;

  final int[] left = new int[CAPACITY];
  private final int[] right = new int[CAPACITY];
  private final boolean unsigned;

  IntTile(ElementType type) {
    unsigned = type.isUnsigned();
  }

  @Override
  int capacity() {
    return CAPACITY;
  }

  @Override
  void load(long address, int count) {
    read(address, left, count);
  }

  @Override
  void combine(ReduceOp reduction, long address, int count) {
    read(address, right, count);
    int[] a = left;
    int[] b = right;
    // Flipping the sign bit makes a signed comparison an unsigned one.
    int flip = unsigned ? Integer.MIN_VALUE : 0;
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
      left[i] = unsigned ? Integer.divideUnsigned(left[i], divisor) : left[i] / divisor;
    }
  }

  @Override
  void store(long address, int count) {
    write(address, left, count);
  }

  void read(long address, int[] into, int count) {
    Memory.read(address, into, count);
  }

  void write(long address, int[] from, int count) {
    Memory.write(address, from, count);
  }
}
