package org.dl4jdist.collectives.cuda;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;
import org.dl4jdist.collectives.Device;

/**
 * One GPU and its primary context, which ND4J and every other user of the CUDA runtime share. Any
 * thread may use it, and no call changes the thread's current context.
 */
public final class Gpu {
  private final Device device;
  private final CUdevice handle = new CUdevice();
  private final CUcontext context = new CUcontext();
  private final Map<String, Kernel> kernels = new HashMap<>();
  private final String name;
  private final String busId;

  Gpu(int ordinal) {
    device = Device.cuda(ordinal);
    byte[] text = new byte[256];
    String[] bus = {""};
    String action = "Opening " + device;
    Driver.call(action, () -> JCudaDriver.cuDeviceGet(handle, ordinal));
    Driver.call(action, () -> JCudaDriver.cuDeviceGetName(text, text.length, handle));
    Driver.call(action, () -> JCudaDriver.cuDeviceGetPCIBusId(bus, 32, handle));
    Driver.call(action, () -> JCudaDriver.cuDevicePrimaryCtxRetain(context, handle));
    name = new String(text, StandardCharsets.US_ASCII).split("\0", 2)[0];
    busId = bus[0].toLowerCase(Locale.ROOT);
  }

  /** Returns the device of this GPU's buffers. */
  public Device device() {
    return device;
  }

  /** Returns the PCI address, such as {@code 0000:3b:00.0}, which every process sees alike. */
  public String busId() {
    return busId;
  }

  /** Returns the compute capability as in {@code sm_86}: ten times the major, plus the minor. */
  public int capability() {
    return 10 * attribute(CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + attribute(CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  /** Returns the number of streaming multiprocessors. */
  public int multiprocessors() {
    return attribute(CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  }

  /** Lets this GPU's kernels use another's memory, and returns whether the hardware allows that. */
  public boolean enablePeerAccess(Gpu peer) {
    if (peer.device.equals(device)) {
      return true;
    }
    int[] able = {0};
    call(
        "Asking for peer access",
        () -> JCudaDriver.cuDeviceCanAccessPeer(able, handle, peer.handle));
    if (able[0] == 0) {
      return false;
    }
    int status = status(() -> JCudaDriver.cuCtxEnablePeerAccess(peer.context, 0));
    return status == CUresult.CUDA_SUCCESS
        || status == CUresult.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  }

  /**
   * Returns a kernel, loading it the first time. It is never loaded twice, because loading waits
   * for the kernels that are running.
   */
  public synchronized Kernel kernel(String entry, Supplier<String> ptx) {
    return kernels.computeIfAbsent(entry, key -> new Kernel(this, key, ptx.get()));
  }

  /** Calls the driver in this GPU's context, and throws unless it succeeds. */
  void call(String action, IntSupplier function) {
    check(status(function), action);
  }

  void check(int status, String action) {
    if (status != CUresult.CUDA_SUCCESS) {
      Driver.check(status, action + " on " + this);
    }
  }

  /** Calls the driver, or a library that uses it, in this GPU's context. */
  public int status(IntSupplier function) {
    int pushed = Driver.status(() -> JCudaDriver.cuCtxPushCurrent(context));
    if (pushed != CUresult.CUDA_SUCCESS) {
      return pushed;
    }
    try {
      return Driver.status(function);
    } finally {
      Driver.status(() -> JCudaDriver.cuCtxPopCurrent(new CUcontext()));
    }
  }

  private int attribute(int attribute) {
    int[] value = {0};
    call("Reading an attribute", () -> JCudaDriver.cuDeviceGetAttribute(value, attribute, handle));
    return value[0];
  }

  @Override
  public String toString() {
    return device + " (" + name + ")";
  }
}
