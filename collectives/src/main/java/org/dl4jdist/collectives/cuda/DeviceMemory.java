package org.dl4jdist.collectives.cuda;

import com.sun.jna.Function;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntSupplier;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUipcMem_flags;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.jspecify.annotations.Nullable;

/** Memory on a GPU: this process's own, or another's that CUDA IPC has mapped. */
public final class DeviceMemory implements AutoCloseable {
  /** The length of what {@link #export} returns. */
  public static final int HANDLE_BYTES = 64;

  private static final int RANGE_HANDLE_DMA_BUF = 1;

  private final Gpu gpu;
  private final long address;
  private final long bytes;
  private final IntSupplier release;
  private final AtomicBoolean closed = new AtomicBoolean();

  private DeviceMemory(Gpu gpu, CUdeviceptr pointer, long bytes, IntSupplier release) {
    this.gpu = gpu;
    this.address = Driver.handle(pointer);
    this.bytes = bytes;
    this.release = release;
  }

  /**
   * Allocates memory whose content is undefined.
   *
   * @throws CudaException if the GPU has too little left
   */
  public static DeviceMemory allocate(Gpu gpu, long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("Cannot allocate " + bytes + " bytes");
    }
    CUdeviceptr pointer = new CUdeviceptr();
    int status = gpu.status(() -> JCudaDriver.cuMemAlloc(pointer, Math.max(bytes, 1)));
    if (status == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
      long[] free = {0};
      long[] total = {0};
      gpu.status(() -> JCudaDriver.cuMemGetInfo(free, total));
      throw new CudaException(
          ("%s is out of memory: %d bytes were asked for, and %d of %d are free. Use a smaller"
                  + " batch, or lower NCCL_BUFFSIZE or NCCL_MAX_NCHANNELS.")
              .formatted(gpu, bytes, free[0], total[0]));
    }
    gpu.check(status, "Allocating memory");
    return new DeviceMemory(gpu, pointer, bytes, () -> JCudaDriver.cuMemFree(pointer));
  }

  /** Maps what another process exported, or returns null if this GPU cannot reach it. */
  public static @Nullable DeviceMemory open(Gpu gpu, byte[] exported, long bytes) {
    CUipcMemHandle handle = new CUipcMemHandle();
    System.arraycopy(exported, 0, Driver.bytes(handle), 0, HANDLE_BYTES);
    CUdeviceptr pointer = new CUdeviceptr();
    int flags = CUipcMem_flags.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    int status = gpu.status(() -> JCudaDriver.cuIpcOpenMemHandle(pointer, handle, flags));
    return status == CUresult.CUDA_SUCCESS
        ? new DeviceMemory(gpu, pointer, bytes, () -> JCudaDriver.cuIpcCloseMemHandle(pointer))
        : null;
  }

  /** Returns a handle for {@link #open}, or null where the platform has no CUDA IPC. */
  public byte @Nullable [] export() {
    CUipcMemHandle handle = new CUipcMemHandle();
    int status = gpu.status(() -> JCudaDriver.cuIpcGetMemHandle(handle, Driver.pointer(address)));
    return status == CUresult.CUDA_SUCCESS ? Driver.bytes(handle) : null;
  }

  /** Returns a dma-buf descriptor for a network card, or -1 if the driver or the GPU has none. */
  public int exportDmaBuf() {
    // JCuda lacks this function, and so do drivers before CUDA 11.7.
    int[] descriptor = {-1};
    Object[] arguments = {descriptor, address, bytes, RANGE_HANDLE_DMA_BUF, 0L};
    try {
      Function export = DriverLoader.function("cuMemGetHandleForAddressRange");
      return gpu.status(() -> export.invokeInt(arguments)) == CUresult.CUDA_SUCCESS
          ? descriptor[0]
          : -1;
    } catch (UnsatisfiedLinkError oldDriver) {
      return -1;
    }
  }

  /** Returns the GPU that allocated or mapped this memory. */
  public Gpu gpu() {
    return gpu;
  }

  /** Returns the address of the first byte. */
  public long address() {
    return address;
  }

  /** Returns the size. */
  public long bytes() {
    return bytes;
  }

  /** Returns the memory as elements of a type. The buffer is valid until this is closed. */
  public Buffer buffer(ElementType type) {
    return Buffer.at(address, bytes / type.bytes(), type, gpu.device(), this);
  }

  /** Gives the memory back, as soon as the {@link Reclaimer} finds that safe. */
  @Override
  public void close() {
    if (!closed.getAndSet(true)) {
      Reclaimer.whenQuiet(() -> gpu.status(release));
    }
  }
}
