package org.dl4jdist.collectives.memory;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Whole pages of host memory that stay where they are until {@link #close}. */
public final class Region implements AutoCloseable {
  /** The alignment of every region, and the multiple to which its length is rounded up. */
  public static final int PAGE_BYTES = 4096;

  private final long address;
  private final long bytes;
  private final Runnable release;
  private final AtomicBoolean closed = new AtomicBoolean();
  private final AtomicInteger holders = new AtomicInteger(1);

  Region(long address, long bytes, Runnable release) {
    this.address = address;
    this.bytes = bytes;
    this.release = release;
  }

  /** Allocates at least {@code bytes} bytes, all zero. */
  public static Region allocate(long bytes) {
    long length = wholePages(bytes);
    long raw = Native.malloc(length + PAGE_BYTES);
    if (raw == 0) {
      throw new OutOfMemoryError("Could not allocate " + length + " bytes outside the Java heap");
    }
    long address = wholePages(raw);
    new Pointer(address).clear(length);
    return new Region(address, length, () -> Native.free(raw));
  }

  /** Rounds up to a multiple of {@link #PAGE_BYTES}. */
  public static long wholePages(long bytes) {
    return (bytes + PAGE_BYTES - 1) & -PAGE_BYTES;
  }

  /** Returns the address of the first byte. */
  public long address() {
    return address;
  }

  /** Returns the length, in whole pages. */
  public long bytes() {
    return bytes;
  }

  /** Keeps the pages of an open region, even past {@link #close}, until the result has been run. */
  public Runnable retain() {
    holders.incrementAndGet();
    return this::letGo;
  }

  /** Gives the memory back. Closing again does nothing. */
  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      letGo();
    }
  }

  private void letGo() {
    if (holders.decrementAndGet() == 0) {
      release.run();
    }
  }
}
