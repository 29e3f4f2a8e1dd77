package org.dl4jdist.collectives.cuda;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicBoolean;
import jcuda.Pointer;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.JCudaDriver;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.memory.Region;

/** Page-locked host memory, which Java and a GPU's kernels can use at the same time. */
public final class PinnedMemory implements AutoCloseable {
  private final long address;
  private final long deviceAddress;
  private final ByteBuffer view;
  private final Runnable release;
  private final AtomicBoolean closed = new AtomicBoolean();

  private PinnedMemory(Gpu gpu, long address, long bytes, Runnable release) {
    this.address = address;
    this.release = release;
    view = Buffer.at(address, bytes, ElementType.UINT8, Device.HOST, null).view();
    CUdeviceptr mapped = new CUdeviceptr();
    try {
      gpu.call(
          "Mapping host memory",
          () -> JCudaDriver.cuMemHostGetDevicePointer(mapped, Driver.pointer(address), 0));
    } catch (CudaException e) {
      Reclaimer.whenQuiet(release);
      throw e;
    }
    deviceAddress = Driver.handle(mapped);
  }

  /** Allocates zeroed memory. */
  public static PinnedMemory allocate(Gpu gpu, int bytes) {
    Pointer pointer = new Pointer();
    int flags = JCudaDriver.CU_MEMHOSTALLOC_PORTABLE | JCudaDriver.CU_MEMHOSTALLOC_DEVICEMAP;
    gpu.call(
        "Allocating " + bytes + " bytes of pinned memory",
        () -> JCudaDriver.cuMemHostAlloc(pointer, bytes, flags));
    long address = Driver.handle(pointer);
    new com.sun.jna.Pointer(address).clear(bytes);
    return new PinnedMemory(
        gpu, address, bytes, () -> gpu.status(() -> JCudaDriver.cuMemFreeHost(pointer)));
  }

  /**
   * Pins a region. Its owner may close it at any time: the pages stay until the driver has let go.
   */
  public static PinnedMemory pin(Gpu gpu, Region region) {
    long address = region.address();
    long bytes = region.bytes();
    int flags = JCudaDriver.CU_MEMHOSTREGISTER_PORTABLE | JCudaDriver.CU_MEMHOSTREGISTER_DEVICEMAP;
    gpu.call(
        "Pinning " + bytes + " bytes",
        () -> JCudaDriver.cuMemHostRegister(Driver.pointer(address), bytes, flags));
    Runnable unpinned = region.retain();
    Runnable release =
        () -> {
          gpu.status(() -> JCudaDriver.cuMemHostUnregister(Driver.pointer(address)));
          unpinned.run();
        };
    return new PinnedMemory(gpu, address, bytes, release);
  }

  /** Returns the address for the host and for copies. */
  public long address() {
    return address;
  }

  /** Returns the address for kernels. */
  public long deviceAddress() {
    return deviceAddress;
  }

  /** Returns the bytes, in the machine's order. */
  public ByteBuffer view() {
    return view;
  }

  /** Gives the memory back, as soon as the {@link Reclaimer} finds that safe. */
  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      Reclaimer.whenQuiet(release);
    }
  }
}
