package org.dl4jdist.collectives.conformance;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.PinnedMemory;
import org.dl4jdist.collectives.cuda.Stream;

/**
 * An arena on a GPU. It queues its uploads on the default stream and does not wait for them, so a
 * call that starts too early comes out wrong.
 */
public final class GpuArena implements Arena, AutoCloseable {
  private final Stream stream;
  private final PinnedMemory staging;
  private final DeviceMemory memory;

  /** Allocates room for images of up to {@code capacity} bytes. */
  public GpuArena(Gpu gpu, int capacity) {
    memory = DeviceMemory.allocate(gpu, capacity);
    staging = PinnedMemory.allocate(gpu, capacity);
    stream = Stream.of(gpu, 0);
  }

  @Override
  public Buffer upload(byte[] image) {
    Buffer buffer = memory.buffer(ElementType.UINT8).slice(0, image.length);
    staging.view().put(0, image);
    stream.copy(buffer.address(), staging.address(), image.length);
    return buffer;
  }

  @Override
  public byte[] download(Buffer buffer) {
    byte[] image = new byte[(int) buffer.bytes()];
    stream.copy(staging.address(), buffer.address(), image.length);
    stream.synchronize();
    staging.view().get(0, image);
    return image;
  }

  @Override
  public void close() {
    staging.close();
    memory.close();
  }
}
