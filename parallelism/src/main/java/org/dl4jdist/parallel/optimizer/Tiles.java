package org.dl4jdist.parallel.optimizer;

import org.nd4j.linalg.api.buffer.DataType;

/** One optimizer's scratch memory, shared by all its parts so that it stays in cache. */
final class Tiles {
  private final Tile floats = new FloatTile();
  private final Tile doubles = new DoubleTile();

  Tile of(DataType type) {
    return type == DataType.FLOAT ? floats : doubles;
  }
}
