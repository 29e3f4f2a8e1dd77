package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;

/** The host executor's reductions, for a backend whose own library lacks some of them. */
public final class Arithmetic {
  private static final ThreadLocal<Tile[]> TILES =
      ThreadLocal.withInitial(() -> new Tile[ElementType.values().length]);

  private Arithmetic() {}

  /** Combines the elements at {@code into} with those at {@code from}. An average only adds. */
  public static void accumulate(
      ElementType type, ReduceOp reduction, long into, long from, long count) {
    Tile tile = tile(type);
    for (long done = 0; done < count; done += tile.capacity()) {
      int length = (int) Math.min(tile.capacity(), count - done);
      long offset = done * type.bytes();
      tile.load(into + offset, length);
      tile.combine(reduction, from + offset, length);
      tile.store(into + offset, length);
    }
  }

  /** Turns sums over so many ranks into averages. */
  public static void divide(Buffer sums, int ranks) {
    Tile tile = tile(sums.type());
    for (long done = 0; done < sums.count(); done += tile.capacity()) {
      int length = (int) Math.min(tile.capacity(), sums.count() - done);
      long address = sums.address() + done * sums.type().bytes();
      tile.load(address, length);
      tile.divide(ranks, length);
      tile.store(address, length);
    }
  }

  private static Tile tile(ElementType type) {
    Tile[] tiles = TILES.get();
    if (tiles[type.ordinal()] == null) {
      tiles[type.ordinal()] = Tile.of(type);
    }
    return tiles[type.ordinal()];
  }
}
