package org.dl4jdist.collectives.executor.host;

import java.nio.FloatBuffer;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.memory.FloatViews;
import org.dl4jdist.collectives.memory.Memory;

/**
 * Sums floats where they lie. A core stores one vector a cycle, so the time goes by the number of
 * stores: adding one array to another makes one here, and four through a {@link Tile}.
 */
final class FloatSum {
  private static final int BLOCK_BYTES = 64 << 10;

  private final FloatViews views = new FloatViews();

  /** Holds the sum if the destination is a source that has yet to be added. */
  private final Buffer spare = Buffer.allocate(BLOCK_BYTES, ElementType.UINT8);

  /** Adds two or more sources, from first to last, into every destination. */
  void add(long[] from, long[] to, long bytes) {
    // The first two sources commute. One that is a destination too starts the sum with no copy.
    int first = !contains(to, from[0]) && contains(to, from[1]) ? 1 : 0;
    long home = contains(to, from[first]) ? from[first] : to[0];
    boolean free = home == from[first] || !contains(from, home);
    for (long done = 0; done < bytes; done += BLOCK_BYTES) {
      int length = (int) Math.min(BLOCK_BYTES, bytes - done);
      long sum = free ? home + done : spare.address();
      Memory.copy(from[first] + done, sum, length);
      for (int i = 0; i < from.length; i++) {
        if (i != first) {
          add(views.at(sum), views.at(from[i] + done), length / Float.BYTES);
        }
      }
      for (long destination : to) {
        Memory.copy(sum, destination + done, length);
      }
    }
  }

  /**
   * The JIT cannot tell whether buffers overlap, so it keeps their loads and stores in order. It
   * makes vector instructions of this loop only because a vector's worth of loads comes before the
   * stores, and the buffers share one index that it knows to be small. A longer body, a third
   * buffer or an offset makes the loop six times slower on JDK 17.
   */
  private static void add(FloatBuffer sum, FloatBuffer term, int count) {
    int whole = count & (BLOCK_BYTES - 8);
    for (int i = 0; i < whole; i += 8) {
      float s0 = sum.get(i) + term.get(i);
      float s1 = sum.get(i + 1) + term.get(i + 1);
      float s2 = sum.get(i + 2) + term.get(i + 2);
      float s3 = sum.get(i + 3) + term.get(i + 3);
      float s4 = sum.get(i + 4) + term.get(i + 4);
      float s5 = sum.get(i + 5) + term.get(i + 5);
      float s6 = sum.get(i + 6) + term.get(i + 6);
      float s7 = sum.get(i + 7) + term.get(i + 7);
      sum.put(i, s0);
      sum.put(i + 1, s1);
      sum.put(i + 2, s2);
      sum.put(i + 3, s3);
      sum.put(i + 4, s4);
      sum.put(i + 5, s5);
      sum.put(i + 6, s6);
      sum.put(i + 7, s7);
    }
    for (int i = whole; i < count; i++) {
      sum.put(i, sum.get(i) + term.get(i));
    }
  }

  private static boolean contains(long[] addresses, long address) {
    for (long each : addresses) {
      if (each == address) {
        return true;
      }
    }
    return false;
  }
}
