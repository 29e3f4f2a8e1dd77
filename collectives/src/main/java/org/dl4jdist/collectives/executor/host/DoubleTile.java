package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.memory.Memory;

/** Reduces in double. */
final class DoubleTile extends Tile {
  static final int CAPACITY = BYTES / Double.BYTES;

  private final double[] left = new double[CAPACITY];
  private final double[] right = new double[CAPACITY];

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
    if (count == CAPACITY && (reduction == ReduceOp.SUM || reduction == ReduceOp.AVG)) {
      addFull(left, right);
    } else {
      combine(reduction, left, right, count);
    }
  }

  private static void combine(ReduceOp reduction, double[] a, double[] b, int count) {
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
          a[i] = Math.min(a[i], b[i]);
        }
      }
      case MAX -> {
        for (int i = 0; i < count; i++) {
          a[i] = Math.max(a[i], b[i]);
        }
      }
      default -> throw new IllegalArgumentException(reduction + " needs integers");
    }
  }

  /** A loop of its own: the JIT unrolls a loop less when it has seen it run short. */
  private static void addFull(double[] a, double[] b) {
    for (int i = 0; i < CAPACITY; i++) {
      a[i] += b[i];
    }
  }

  @Override
  void divide(int divisor, int count) {
    double by = divisor;
    for (int i = 0; i < count; i++) {
      left[i] /= by;
    }
  }

  @Override
  void store(long address, int count) {
    Memory.write(address, left, count);
  }
}
