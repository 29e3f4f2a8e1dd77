package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.PinnedMemory;
import org.dl4jdist.collectives.cuda.Stream;

/**
 * Device memory that is only ever appended to, for what one stream's kernels read. It is filled
 * from a pinned twin, because a copy from pageable memory may wait for the stream's running kernel.
 */
final class Tables implements AutoCloseable {
  private static final int SLAB_BYTES = 64 << 10;

  private record Slab(PinnedMemory twin, DeviceMemory memory) {}

  private final Gpu gpu;
  private final Stream stream;
  private final List<Slab> slabs = new ArrayList<>();
  private int used;
  private int uploaded;

  Tables(Gpu gpu, Stream stream) {
    this.gpu = gpu;
    this.stream = stream;
  }

  /** Returns the address at which the words will be after {@link #upload}. */
  long add(long... words) {
    int bytes = words.length * Long.BYTES;
    if (slabs.isEmpty() || bytes > last().memory.bytes() - used) {
      upload();
      addSlab(Math.max(bytes, SLAB_BYTES));
    }
    long address = last().memory.address() + used;
    last().twin.view().asLongBuffer().put(used / Long.BYTES, words);
    used += bytes;
    return address;
  }

  /** Queues the copying of what was added since the last time. */
  void upload() {
    if (used > uploaded) {
      Slab slab = last();
      stream.copy(
          slab.memory.address() + uploaded, slab.twin.address() + uploaded, used - uploaded);
      uploaded = used;
    }
  }

  private void addSlab(int bytes) {
    DeviceMemory memory = DeviceMemory.allocate(gpu, bytes);
    try {
      slabs.add(new Slab(PinnedMemory.allocate(gpu, bytes), memory));
    } catch (RuntimeException e) {
      memory.close();
      throw e;
    }
    used = 0;
    uploaded = 0;
  }

  private Slab last() {
    return slabs.get(slabs.size() - 1);
  }

  @Override
  public void close() {
    for (Slab slab : slabs) {
      slab.twin.close();
      slab.memory.close();
    }
  }
}
