package org.dl4jdist.collectives.algorithm;

import java.util.List;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** The slots of connections between host memories, for the cost model and the engine alike. */
public final class HostSlots {
  /** How many slots a connection has. */
  public static final int COUNT = 8;

  /** Small enough that a slice and its slots stay in the second-level cache. */
  private static final int SHARED_MEMORY_BYTES = 64 << 10;

  /**
   * Larger, because every slot costs system calls. TCP hands data on in packets of a little under
   * 64 KiB, and a slot with its header fills two. A power of two would spill a few bytes into one
   * more, which makes the whole call a third slower.
   */
  private static final int LOOPBACK_BYTES = 127 << 10;

  /** Four packets, to keep more on the wire. */
  private static final int NETWORK_BYTES = 2 * LOOPBACK_BYTES;

  private HostSlots() {}

  /** Returns the size of a slot for a communicator whose ranks are in the given places. */
  public static int bytes(List<Place> places, Settings settings) {
    return settings.get(Variable.BUFFSIZE).map(all -> all / COUNT).orElse(usualBytes(places));
  }

  private static int usualBytes(List<Place> places) {
    if (!places.stream().allMatch(place -> place.node().equals(places.get(0).node()))) {
      return NETWORK_BYTES;
    }
    return places.stream().allMatch(Place::sharesMemory) ? SHARED_MEMORY_BYTES : LOOPBACK_BYTES;
  }
}
