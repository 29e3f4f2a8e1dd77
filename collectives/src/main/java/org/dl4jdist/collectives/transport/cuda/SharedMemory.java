package org.dl4jdist.collectives.transport.cuda;

import java.util.HashMap;
import java.util.Map;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.jspecify.annotations.Nullable;

/**
 * Device memory that two ranks of one process hold. It is freed when both have let go, because a
 * kernel that touched freed memory would ruin the GPU's context for the whole process.
 */
final class SharedMemory {
  /** By address, which is unique in a process. Threads have no other way to find each other. */
  private static final Map<Long, SharedMemory> HELD = new HashMap<>();

  private final DeviceMemory memory;
  private int holders = 1;

  private SharedMemory(DeviceMemory memory) {
    this.memory = memory;
  }

  /** Takes over memory, with the caller as its one holder. */
  static synchronized SharedMemory of(DeviceMemory memory) {
    SharedMemory shared = new SharedMemory(memory);
    HELD.put(memory.address(), shared);
    return shared;
  }

  /** Becomes a holder of the memory at an address, unless it has been let go. */
  static synchronized @Nullable SharedMemory hold(long address) {
    SharedMemory shared = HELD.get(address);
    if (shared != null) {
      shared.holders++;
    }
    return shared;
  }

  DeviceMemory memory() {
    return memory;
  }

  void release() {
    if (wasLastHolder(this)) {
      memory.close();
    }
  }

  private static synchronized boolean wasLastHolder(SharedMemory shared) {
    return --shared.holders == 0 && HELD.remove(shared.memory.address(), shared);
  }
}
