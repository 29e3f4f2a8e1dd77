package org.dl4jdist.collectives.memory;

import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import org.jspecify.annotations.Nullable;

/**
 * NIO views of 2 GiB of the address space, mapped or not.
 *
 * <p>Making a view of an address costs a JNI call and an allocation. Windows overlap by half, so
 * one cached window serves any range of up to {@link #REACH} bytes. Only absolute accessors are
 * used, which makes a window safe to share between threads.
 */
final class Window {
  private static final int SHIFT = 30;

  /** The longest range that is sure to lie in the window of its first byte. */
  static final int REACH = 1 << (SHIFT - 1);

  /** JNI refuses a view of address zero. */
  private static final long LOWEST_ADDRESS = 4096;

  private static final int CACHED = 1021;

  /** A window is a pure function of its number and immutable, so this cache may race. */
  private static final @Nullable Window[] CACHE = new Window[CACHED];

  private final long number;
  private final long base;
  final ByteBuffer bytes;
  final ShortBuffer shorts;
  final IntBuffer ints;
  final LongBuffer longs;
  final FloatBuffer floats;
  final DoubleBuffer doubles;

  private Window(long number) {
    this.number = number;
    base = Math.max(number << SHIFT, LOWEST_ADDRESS);
    bytes = new Pointer(base).getByteBuffer(0, Integer.MAX_VALUE).order(ByteOrder.nativeOrder());
    shorts = bytes.asShortBuffer();
    ints = bytes.asIntBuffer();
    longs = bytes.asLongBuffer();
    floats = bytes.asFloatBuffer();
    doubles = bytes.asDoubleBuffer();
  }

  static Window of(long address) {
    long number = address >>> SHIFT;
    int index = ((int) number & Integer.MAX_VALUE) % CACHED;
    Window window = CACHE[index];
    if (window == null || window.number != number) {
      window = new Window(number);
      CACHE[index] = window;
    }
    return window;
  }

  int offset(long address) {
    return (int) (address - base);
  }
}
