package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.jspecify.annotations.Nullable;

/** Reduces host memory, for one thread at a time. */
final class Reducer {
  /** Less than this is not worth a view. */
  private static final int LEAST_SUM_BYTES = 1 << 10;

  private final @Nullable Tile[] tiles = new Tile[ElementType.values().length];
  private @Nullable FloatSum floatSum;

  /**
   * Reduces the sources, from first to last, into every destination. That is one pass over memory:
   * a tile is read from every source and written to every destination before the next is begun. So
   * a destination may be the same memory as a source.
   *
   * @param divisor what to divide the result by
   */
  void reduce(
      ElementType type, ReduceOp reduction, long[] from, long[] to, long bytes, int divisor) {
    boolean adds = (reduction == ReduceOp.SUM || reduction == ReduceOp.AVG) && from.length > 1;
    if (type == ElementType.FLOAT32 && adds && divisor == 1 && bytes >= LEAST_SUM_BYTES) {
      floatSum().add(from, to, bytes);
      return;
    }
    Tile tile = tile(type);
    int shift = Integer.numberOfTrailingZeros(type.bytes());
    int tileBytes = tile.capacity() << shift;
    for (long done = 0; done < bytes; done += tileBytes) {
      int count = (int) Math.min(tileBytes, bytes - done) >> shift;
      tile.load(from[0] + done, count);
      for (int i = 1; i < from.length; i++) {
        tile.combine(reduction, from[i] + done, count);
      }
      if (divisor != 1) {
        tile.divide(divisor, count);
      }
      for (long destination : to) {
        tile.store(destination + done, count);
      }
    }
  }

  private FloatSum floatSum() {
    if (floatSum == null) {
      floatSum = new FloatSum();
    }
    return floatSum;
  }

  private Tile tile(ElementType type) {
    Tile tile = tiles[type.ordinal()];
    if (tile == null) {
      tile = Tile.of(type);
      tiles[type.ordinal()] = tile;
    }
    return tile;
  }
}
