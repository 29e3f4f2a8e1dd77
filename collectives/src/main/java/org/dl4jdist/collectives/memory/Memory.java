package org.dl4jdist.collectives.memory;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Reads and writes host memory by address, in native byte order, without allocating.
 *
 * <p>The caller vouches that an address is mapped, and aligned to the element it names.
 */
public final class Memory {
  private static final VarHandle LONG =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private Memory() {}

  /** Returns a new buffer over up to 512 MiB at {@code address}, which it does not keep alive. */
  public static ByteBuffer view(long address, int bytes) {
    Window window = Window.of(address);
    return window.bytes.slice(window.offset(address), bytes).order(ByteOrder.nativeOrder());
  }

  /** Reads a word with no ordering. */
  public static long getLong(long address) {
    Window window = Window.of(address);
    return window.bytes.getLong(window.offset(address));
  }

  /** Writes a word with no ordering. */
  public static void putLong(long address, long value) {
    Window window = Window.of(address);
    window.bytes.putLong(window.offset(address), value);
  }

  /** Reads an unsigned number of 1, 2, 4 or 8 bytes, such as a member of a C struct. */
  public static long getUnsigned(long address, int width) {
    Window window = Window.of(address);
    int offset = window.offset(address);
    return switch (width) {
      case Byte.BYTES -> Byte.toUnsignedLong(window.bytes.get(offset));
      case Short.BYTES -> Short.toUnsignedLong(window.bytes.getShort(offset));
      case Integer.BYTES -> Integer.toUnsignedLong(window.bytes.getInt(offset));
      default -> window.bytes.getLong(offset);
    };
  }

  /** Writes the lowest 1, 2, 4 or 8 bytes of a number. */
  public static void put(long address, int width, long value) {
    Window window = Window.of(address);
    int offset = window.offset(address);
    switch (width) {
      case Byte.BYTES -> window.bytes.put(offset, (byte) value);
      case Short.BYTES -> window.bytes.putShort(offset, (short) value);
      case Integer.BYTES -> window.bytes.putInt(offset, (int) value);
      default -> window.bytes.putLong(offset, value);
    }
  }

  /** Reads a word, and sees all that was written before it was released. */
  public static long getLongAcquire(long address) {
    Window window = Window.of(address);
    return (long) LONG.getAcquire(window.bytes, window.offset(address));
  }

  /** Writes a word after all earlier reads and writes. */
  public static void putLongRelease(long address, long value) {
    Window window = Window.of(address);
    LONG.setRelease(window.bytes, window.offset(address), value);
  }

  /** Copies any number of bytes between ranges that are the same or do not overlap. */
  public static void copy(long from, long to, long bytes) {
    if (from == to) {
      return;
    }
    long done = 0;
    for (; bytes - done > Window.REACH; done += Window.REACH) {
      copyInReach(from + done, to + done, Window.REACH);
    }
    if (bytes > 0) {
      copyInReach(from + done, to + done, (int) (bytes - done));
    }
  }

  private static void copyInReach(long from, long to, int bytes) {
    Window source = Window.of(from);
    Window target = Window.of(to);
    target.bytes.put(target.offset(to), source.bytes, source.offset(from), bytes);
  }

  /** Fills the start of an array with {@code count} elements, 512 MiB at most. */
  public static void read(long address, byte[] into, int count) {
    Window window = Window.of(address);
    window.bytes.get(window.offset(address), into, 0, count);
  }

  /** Stores the first {@code count} elements of an array, 512 MiB at most. */
  public static void write(long address, byte[] from, int count) {
    Window window = Window.of(address);
    window.bytes.put(window.offset(address), from, 0, count);
  }

  /** Fills the start of an array with {@code count} elements, 512 MiB at most. */
  public static void read(long address, short[] into, int count) {
    Window window = Window.of(address);
    window.shorts.get(window.offset(address) >> 1, into, 0, count);
  }

  /** Stores the first {@code count} elements of an array, 512 MiB at most. */
  public static void write(long address, short[] from, int count) {
    Window window = Window.of(address);
    window.shorts.put(window.offset(address) >> 1, from, 0, count);
  }

  /** Fills the start of an array with {@code count} elements, 512 MiB at most. */
  public static void read(long address, int[] into, int count) {
    Window window = Window.of(address);
    window.ints.get(window.offset(address) >> 2, into, 0, count);
  }

  /** Stores the first {@code count} elements of an array, 512 MiB at most. */
  public static void write(long address, int[] from, int count) {
    Window window = Window.of(address);
    window.ints.put(window.offset(address) >> 2, from, 0, count);
  }

  /** Fills the start of an array with {@code count} elements, 512 MiB at most. */
  public static void read(long address, long[] into, int count) {
    Window window = Window.of(address);
    window.longs.get(window.offset(address) >> 3, into, 0, count);
  }

  /** Stores the first {@code count} elements of an array, 512 MiB at most. */
  public static void write(long address, long[] from, int count) {
    Window window = Window.of(address);
    window.longs.put(window.offset(address) >> 3, from, 0, count);
  }

  /** Fills the start of an array with {@code count} elements, 512 MiB at most. */
  public static void read(long address, float[] into, int count) {
    Window window = Window.of(address);
    window.floats.get(window.offset(address) >> 2, into, 0, count);
  }

  /** Stores the first {@code count} elements of an array, 512 MiB at most. */
  public static void write(long address, float[] from, int count) {
    Window window = Window.of(address);
    window.floats.put(window.offset(address) >> 2, from, 0, count);
  }

  /** Fills the start of an array with {@code count} elements, 512 MiB at most. */
  public static void read(long address, double[] into, int count) {
    Window window = Window.of(address);
    window.doubles.get(window.offset(address) >> 3, into, 0, count);
  }

  /** Stores the first {@code count} elements of an array, 512 MiB at most. */
  public static void write(long address, double[] from, int count) {
    Window window = Window.of(address);
    window.doubles.put(window.offset(address) >> 3, from, 0, count);
  }
}
