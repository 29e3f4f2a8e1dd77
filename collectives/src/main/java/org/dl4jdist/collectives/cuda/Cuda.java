package org.dl4jdist.collectives.cuda;

import java.util.HashMap;
import java.util.Map;
import org.dl4jdist.collectives.Device;

/** Finds this process's GPUs. Nothing is loaded or printed until a method is called. */
public final class Cuda {
  private static final Map<Integer, Gpu> OPENED = new HashMap<>();
  private static int deviceCount;

  private Cuda() {}

  /**
   * Returns the number of GPUs that {@code CUDA_VISIBLE_DEVICES} leaves to this process.
   *
   * @throws CudaException if there is none, or JCuda or a recent driver is missing
   */
  public static synchronized int deviceCount() {
    if (deviceCount == 0) {
      DriverLoader.load();
      deviceCount = Driver.start();
    }
    return deviceCount;
  }

  /**
   * Returns a GPU, which stays open for the life of the process.
   *
   * @throws CudaException if there is no such GPU, or JCuda or a recent driver is missing
   */
  public static synchronized Gpu gpu(Device device) {
    if (device.isHost()) {
      throw new IllegalArgumentException("The host is not a GPU");
    }
    int count = deviceCount();
    if (device.ordinal() >= count) {
      throw new CudaException(
          "There is no %s: this process sees %d GPU%s%s"
              .formatted(device, count, count == 1 ? "" : "s", visibility()));
    }
    return OPENED.computeIfAbsent(device.ordinal(), Gpu::new);
  }

  /** Returns a rank's GPU. A node's ranks take its GPUs in turn, and share them if need be. */
  public static Gpu forLocalRank(int localRank) {
    return gpu(Device.cuda(localRank % deviceCount()));
  }

  static String visibility() {
    String visible = System.getenv("CUDA_VISIBLE_DEVICES");
    return visible == null ? "" : " (CUDA_VISIBLE_DEVICES is '" + visible + "')";
  }
}
