package org.dl4jdist.collectives.executor.cuda;

import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.jspecify.annotations.Nullable;

/** Device memory that one stream's launches use in turn. It grows to the most that one needed. */
final class Scratch implements AutoCloseable {
  private final Gpu gpu;
  private @Nullable DeviceMemory memory;

  Scratch(Gpu gpu) {
    this.gpu = gpu;
  }

  /** Returns the address of at least so many bytes. */
  long reserve(long bytes) {
    if (bytes == 0) {
      return 0;
    }
    if (memory == null || memory.bytes() < bytes) {
      // Launches that are still queued keep the old memory: its freeing waits for them.
      long grown = memory == null ? bytes : Math.max(bytes, memory.bytes() * 3 / 2);
      close();
      memory = DeviceMemory.allocate(gpu, grown);
    }
    return memory.address();
  }

  @Override
  public void close() {
    if (memory != null) {
      memory.close();
      memory = null;
    }
  }
}
