package org.dl4jdist.collectives.cuda;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.IntSupplier;
import jcuda.NativePointerObject;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUipcMemHandle;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/** Turns JCuda's objects into plain handles and back, and its status codes into exceptions. */
final class Driver {
  // JCuda has no public way to read or set a raw handle.
  private static final VarHandle HANDLE =
      field(NativePointerObject.class, "nativePointer", long.class);
  private static final VarHandle IPC_BYTES = field(CUipcMemHandle.class, "reserved", byte[].class);

  private Driver() {}

  /** Starts the driver and returns the number of devices, which is at least one. */
  static int start() {
    int[] count = {0};
    int status = status(() -> JCudaDriver.cuInit(0));
    if (status != CUresult.CUDA_ERROR_NO_DEVICE) {
      check(status, "Starting NVIDIA's driver");
      call("Counting the GPUs", () -> JCudaDriver.cuDeviceGetCount(count));
    }
    if (count[0] == 0) {
      throw new CudaException("NVIDIA's driver found no GPU" + Cuda.visibility());
    }
    return count[0];
  }

  static void call(String action, IntSupplier function) {
    check(status(function), action);
  }

  /** Returns a function's status, even if the application has switched JCuda's exceptions on. */
  static int status(IntSupplier function) {
    try {
      return function.getAsInt();
    } catch (jcuda.CudaException e) {
      for (int status = 1; status < CUresult.CUDA_ERROR_UNKNOWN; status++) {
        if (CUresult.stringFor(status).equals(e.getMessage())) {
          return status;
        }
      }
      return CUresult.CUDA_ERROR_UNKNOWN;
    }
  }

  static void check(int status, String action) {
    if (status != CUresult.CUDA_SUCCESS) {
      throw new CudaException(action + " failed with " + CUresult.stringFor(status));
    }
  }

  static long handle(NativePointerObject object) {
    return (long) HANDLE.get(object);
  }

  static <T extends NativePointerObject> T withHandle(T object, long handle) {
    HANDLE.set(object, handle);
    return object;
  }

  static CUdeviceptr pointer(long address) {
    return withHandle(new CUdeviceptr(), address);
  }

  /** Returns the live bytes of a handle. */
  static byte[] bytes(CUipcMemHandle handle) {
    return (byte[]) IPC_BYTES.get(handle);
  }

  private static VarHandle field(Class<?> owner, String name, Class<?> type) {
    try {
      return MethodHandles.privateLookupIn(owner, MethodHandles.lookup())
          .findVarHandle(owner, name, type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This JCuda has no field " + name + "; use version 12.6.0", e);
    }
  }
}
