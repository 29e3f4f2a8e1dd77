package org.dl4jdist.collectives.executor.cuda;

import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.PinnedMemory;
import org.dl4jdist.collectives.memory.Memory;

/** The words through which the host stops a stream's kernels, and learns why one gave up. */
final class Status implements AutoCloseable {
  private static final int ABORT = 0;
  private static final int FAILED_LAUNCH = 8;
  private static final int DISAGREEING = 16;
  private static final int BYTES = 24;

  private final PinnedMemory words;
  private boolean closed;

  Status(Gpu gpu) {
    words = PinnedMemory.allocate(gpu, BYTES);
  }

  long deviceAddress() {
    return words.deviceAddress();
  }

  /** Ends every spin, now and in later launches. Any thread may call this, at any time. */
  synchronized void abort() {
    if (!closed) {
      Memory.putLongRelease(words.address() + ABORT, 1);
    }
  }

  /** Returns whether a launch that has ended did all its work. */
  boolean succeeded(long launch) {
    long failed = Memory.getLongAcquire(words.address() + FAILED_LAUNCH);
    return failed == 0 || launch < failed;
  }

  /** Returns the rank whose signature a kernel refused, or -1. */
  int disagreeing() {
    return (int) Memory.getLongAcquire(words.address() + DISAGREEING) - 1;
  }

  @Override
  public synchronized void close() {
    closed = true;
    words.close();
  }
}
