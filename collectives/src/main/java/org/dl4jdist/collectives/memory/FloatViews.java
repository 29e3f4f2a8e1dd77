package org.dl4jdist.collectives.memory;

import java.nio.FloatBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Views of floats that begin at given addresses, for one thread at a time. They are kept, so that
 * working on the same memory again allocates nothing.
 */
public final class FloatViews {
  private static final int PLACE_BITS = 13;
  private static final int PLACES = 1 << PLACE_BITS;

  /** 2^64 over the golden ratio, which spreads evenly spaced addresses evenly. */
  private static final long SCATTER = 0x9e3779b97f4a7c15L;

  private record View(long address, FloatBuffer floats) {}

  /** An open hash table, which is emptied when half of it is taken. */
  private final @Nullable View[] views = new View[PLACES];

  private int taken;

  /** Returns a view of 512 MiB, mapped or not, whose element 0 is at {@code address}. */
  public FloatBuffer at(long address) {
    int place = (int) ((address * SCATTER) >>> (Long.SIZE - PLACE_BITS));
    for (View view = views[place]; view != null; view = views[place]) {
      if (view.address == address) {
        return view.floats;
      }
      place = (place + 1) & (PLACES - 1);
    }
    if (taken == PLACES / 2) {
      Arrays.fill(views, null);
      taken = 0;
      return at(address);
    }
    FloatBuffer floats = Memory.view(address, Window.REACH).asFloatBuffer();
    views[place] = new View(address, floats);
    taken++;
    return floats;
  }
}
