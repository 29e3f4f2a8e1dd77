package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.jspecify.annotations.Nullable;

/** One tile for each type in use, shared by all of an executor's programs. */
final class Tiles {
  private final @Nullable Tile[] byType = new Tile[ElementType.values().length];

  Tile of(ElementType type) {
    Tile tile = byType[type.ordinal()];
    if (tile == null) {
      tile = Tile.of(type);
      byType[type.ordinal()] = tile;
    }
    return tile;
  }
}
