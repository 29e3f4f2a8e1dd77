package org.dl4jdist.collectives.algorithm;

import java.util.List;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** The slots of a connection, for the cost models and the executors alike. */
public final class Slots {
  /** How many slots a connection has. */
  public static final int COUNT = 8;

  /**
   * A slice stays in the second-level cache, but all the slots together do not. A sender that gets
   * no reply, as in a broadcast, is half as fast if it must take its slots back from that cache.
   */
  private static final int SHARED_MEMORY_BYTES = 128 << 10;

  /** More ranks get half of that, or connections between all pairs would fill a small /dev/shm. */
  private static final int FEW_RANKS = 4;

  /**
   * Larger, because every slot costs system calls. TCP hands data on in packets of a little under
   * 64 KiB, and a slot with its header fills four. A power of two would spill a few bytes into one
   * more.
   */
  private static final int NETWORK_BYTES = 254 << 10;

  /** An eighth of NCCL's usual buffer. */
  private static final int GPU_BYTES = 512 << 10;

  private Slots() {}

  /** Returns the size of a slot for a communicator whose ranks are in the given places. */
  public static int hostBytes(List<Place> places, Settings settings) {
    return bytesOr(usualBytes(places), settings);
  }

  /** Returns the size of a slot between GPUs, in the Simple protocol. */
  public static int gpuBytes(Settings settings) {
    return bytesOr(GPU_BYTES, settings);
  }

  private static int bytesOr(int usual, Settings settings) {
    return settings.get(Variable.BUFFSIZE).map(all -> all / COUNT).orElse(usual);
  }

  private static int usualBytes(List<Place> places) {
    String node = places.get(0).node();
    if (!places.stream().allMatch(place -> place.sharesMemory() && place.node().equals(node))) {
      return NETWORK_BYTES;
    }
    return places.size() <= FEW_RANKS ? SHARED_MEMORY_BYTES : SHARED_MEMORY_BYTES / 2;
  }
}
