package org.dl4jdist.group;

import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.nd4j.linalg.api.concurrency.AffinityManager;
import org.nd4j.linalg.api.concurrency.AffinityManager.Location;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;

/**
 * The arrays of ND4J's CUDA backend, which collectives use where they lie on the GPU.
 *
 * <p>Such an array has a copy on the host and one on the device, and ND4J tracks which is newer. It
 * does so for the whole allocation, so an output too is brought to the device before it is written.
 */
final class CudaMemory implements ArrayMemory {
  private static final String CUDA_BACKEND = "org.nd4j.linalg.jcublas.JCublasBackend";
  private static final String CPU_BACKEND = "org.nd4j.linalg.cpu.nativecpu.CpuBackend";

  /** nd4j-cuda-11.6 has machine code up to sm_86, which runs on sm_89 too, and no PTX. */
  private static final int NEWEST_CAPABILITY = 89;

  /**
   * What the bridge uses of ND4J.
   *
   * @param commit waits for the calling thread's operations and copies
   * @param stream gives the calling thread's {@code CUstream}
   */
  record Backend(AffinityManager affinity, Runnable commit, LongSupplier stream) {
    static Backend loaded() {
      if (!isLoaded()) {
        throw new CudaException(
            isPresent(CUDA_BACKEND)
                ? "ND4J could not start its CUDA backend. It needs the libraries of CUDA 11.6."
                : "ND4J's CUDA backend is not on the class path. Add org.nd4j:nd4j-cuda-11.6.");
      }
      return new Backend(
          Nd4j.getAffinityManager(), Nd4j.getExecutioner()::commit, Backend::executionStream);
    }

    private static long executionStream() {
      NativeOps ops = NativeOpsHolder.getInstance().getDeviceNativeOps();
      // ND4J returns the address of the variable that holds the stream.
      Pointer variable = ops.lcExecutionStream(ops.defaultLaunchContext());
      Pointer stream = new PointerPointer<>(variable).get(0);
      return stream == null ? 0 : stream.address();
    }
  }

  private final Device device;
  private final Backend backend;

  /** Moves the calling thread to a GPU. The backend is started only if it can run there. */
  CudaMemory(Gpu gpu, Supplier<Backend> start) {
    if (gpu.capability() > NEWEST_CAPABILITY) {
      throw new CudaException(
          ("ND4J's CUDA build cannot run on %s, which is sm_%d: it stops at Ampere and Ada (sm_%d)."
                  + " Choose another GPU with CUDA_VISIBLE_DEVICES, or use ND4J's CPU backend.")
              .formatted(gpu, gpu.capability(), NEWEST_CAPABILITY));
    }
    device = gpu.device();
    backend = start.get();
    backend.affinity.unsafeSetDevice(device.ordinal());
  }

  /** Returns the bridge for the ND4J backend on the class path. */
  static ArrayMemory orHost(int localRank, Settings settings) {
    boolean onGpu =
        settings.get(Variable.CUDA)
            || (isPresent(CUDA_BACKEND) && (!isPresent(CPU_BACKEND) || isLoaded()));
    return onGpu ? new CudaMemory(Cuda.forLocalRank(localRank), Backend::loaded) : new HostMemory();
  }

  @Override
  public Device device() {
    return device;
  }

  @Override
  public long stream() {
    requireOwn(
        backend.affinity.getDeviceForCurrentThread(),
        "This thread",
        "Call Nd4j.getAffinityManager().unsafeSetDevice with that number in every thread you start.");
    return backend.stream.getAsLong();
  }

  @Override
  public Loan lend(INDArray array) {
    ElementType type = ArrayLayout.elementType(array.dataType());
    requireOwn(
        backend.affinity.getDeviceForArray(array),
        "An array",
        "Call ProcessGroup.init() before creating arrays and networks.");
    backend.affinity.ensureLocation(array, Location.DEVICE);
    backend.commit.run();
    // On this backend it is the device's address, with a view's offset included.
    Buffer buffer = Buffer.at(array.data().platformAddress(), array.length(), type, device, array);
    return new Loan() {
      @Override
      public Buffer buffer() {
        return buffer;
      }

      @Override
      public void written() {
        backend.affinity.tagLocation(array, Location.DEVICE);
      }
    };
  }

  private void requireOwn(int ordinal, String what, String advice) {
    if (ordinal != device.ordinal()) {
      throw new IllegalArgumentException(
          "%s is on cuda:%d, but this rank's GPU is %s. %s"
              .formatted(what, ordinal, device, advice));
    }
  }

  /** Starts ND4J, which takes the first backend that works. */
  private static boolean isLoaded() {
    return Nd4j.getExecutioner().type() == ExecutionerType.CUDA;
  }

  private static boolean isPresent(String className) {
    String file = className.replace('.', '/') + ".class";
    return CudaMemory.class.getClassLoader().getResource(file) != null;
  }
}
