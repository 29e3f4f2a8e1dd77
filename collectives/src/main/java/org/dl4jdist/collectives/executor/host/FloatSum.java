package org.dl4jdist.collectives.executor.host;

import java.nio.FloatBuffer;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.memory.FloatViews;
import org.dl4jdist.collectives.memory.Memory;

/**
 * Sums floats where they lie, in one pass where a {@link Tile} takes four or five.
 *
 * <p>JDK 17 cannot tell whether buffers overlap, so it keeps their loads and stores in order. It
 * makes vector instructions of the loops here only because four loads from each come before four
 * stores, the buffers share one index that it knows to be small, and the sum has a parameter of its
 * own even where it is a source. A longer body or an offset makes them four times slower. Time any
 * change with and without {@code -XX:UseAVX=2}: some shapes work for only one width of vector.
 */
final class FloatSum {
  private static final int BLOCK_BYTES = 64 << 10;

  /** Rounds a block's count down to a multiple of four, and shows the JIT that it is small. */
  private static final int FOURS = BLOCK_BYTES - 4;

  private final FloatViews views = new FloatViews();

  /** Holds the sum until the last source, because any destination may be a source too. */
  private final Buffer partial = Buffer.allocate(BLOCK_BYTES, ElementType.UINT8);

  /** Adds two or more sources, from first to last, into every destination. */
  void add(long[] from, long[] to, long bytes) {
    int last = from.length - 1;
    for (long done = 0; done < bytes; done += BLOCK_BYTES) {
      int length = (int) Math.min(BLOCK_BYTES, bytes - done);
      int count = length / Float.BYTES;
      FloatBuffer sum = views.at(from[0] + done);
      for (int i = 1; i < last; i++) {
        FloatBuffer next = views.at(partial.address());
        add(sum, views.at(from[i] + done), next, count);
        sum = next;
      }
      FloatBuffer term = views.at(from[last] + done);
      if (to.length == 1) {
        add(sum, term, views.at(to[0] + done), count);
      } else {
        addToBoth(sum, term, views.at(to[0] + done), views.at(to[1] + done), count);
      }
      for (int i = 2; i < to.length; i++) {
        Memory.copy(to[0] + done, to[i] + done, length);
      }
    }
  }

  private static void add(FloatBuffer a, FloatBuffer b, FloatBuffer sum, int count) {
    int whole = count & FOURS;
    for (int i = 0; i < whole; i += 4) {
      float s0 = a.get(i) + b.get(i);
      float s1 = a.get(i + 1) + b.get(i + 1);
      float s2 = a.get(i + 2) + b.get(i + 2);
      float s3 = a.get(i + 3) + b.get(i + 3);
      sum.put(i, s0).put(i + 1, s1).put(i + 2, s2).put(i + 3, s3);
    }
    for (int i = whole; i < count; i++) {
      sum.put(i, a.get(i) + b.get(i));
    }
  }

  private static void addToBoth(
      FloatBuffer a, FloatBuffer b, FloatBuffer sum, FloatBuffer copy, int count) {
    int whole = count & FOURS;
    for (int i = 0; i < whole; i += 4) {
      float s0 = a.get(i) + b.get(i);
      float s1 = a.get(i + 1) + b.get(i + 1);
      float s2 = a.get(i + 2) + b.get(i + 2);
      float s3 = a.get(i + 3) + b.get(i + 3);
      sum.put(i, s0).put(i + 1, s1).put(i + 2, s2).put(i + 3, s3);
      copy.put(i, s0).put(i + 1, s1).put(i + 2, s2).put(i + 3, s3);
    }
    for (int i = whole; i < count; i++) {
      float s = a.get(i) + b.get(i);
      sum.put(i, s);
      copy.put(i, s);
    }
  }
}
