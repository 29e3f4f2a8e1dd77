package org.dl4jdist.collectives.topology;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import java.util.ArrayList;
import java.util.List;

/** Asks NVIDIA's management library for the GPUs and their NVLinks. */
final class Nvml {
  private static final int SUCCESS = 0;
  private static final int ENABLED = 1;

  /** Above any GPU's number of links; NVML answers with an error for those that do not exist. */
  private static final int LINKS_TO_ASK = 36;

  /** {@code nvmlPciInfo_t} is 16 characters, five integers, and the bus id in 32 characters. */
  static final int BUS_ID_OFFSET = 36;

  private static final int BUS_ID_LENGTH = 32;

  /** The functions of nvml.h that are used. A device is an opaque pointer, held as 64 bits. */
  interface Api extends Library {
    int nvmlInit_v2();

    int nvmlShutdown();

    int nvmlDeviceGetCount_v2(int[] count);

    int nvmlDeviceGetHandleByIndex_v2(int index, long[] device);

    int nvmlDeviceGetPciInfo_v3(long device, byte[] pciInfo);

    int nvmlDeviceGetCudaComputeCapability(long device, int[] major, int[] minor);

    int nvmlDeviceGetNvLinkState(long device, int link, int[] state);

    int nvmlDeviceGetNvLinkRemotePciInfo_v2(long device, int link, byte[] pciInfo);
  }

  /**
   * A GPU.
   *
   * @param capability ten times its compute capability
   * @param links the address at the far end of each active NVLink
   */
  record Device(int index, String busId, int capability, List<String> links) {}

  private Nvml() {}

  /** Returns no GPU if there is no NVIDIA driver. */
  static List<Device> installedGpus() {
    try {
      return gpus(Native.load(Platform.isWindows() ? "nvml" : "libnvidia-ml.so.1", Api.class));
    } catch (UnsatisfiedLinkError e) {
      return List.of();
    }
  }

  static List<Device> gpus(Api nvml) {
    if (nvml.nvmlInit_v2() != SUCCESS) {
      return List.of();
    }
    try {
      int[] count = {0};
      nvml.nvmlDeviceGetCount_v2(count);
      List<Device> devices = new ArrayList<>();
      for (int index = 0; index < count[0]; index++) {
        long[] handle = {0};
        byte[] pci = new byte[BUS_ID_OFFSET + BUS_ID_LENGTH];
        // A GPU that has fallen off the bus, or that a container hides, is left out.
        if (nvml.nvmlDeviceGetHandleByIndex_v2(index, handle) == SUCCESS
            && nvml.nvmlDeviceGetPciInfo_v3(handle[0], pci) == SUCCESS
            && BusId.isValid(busId(pci))) {
          int[] major = {0};
          int[] minor = {0};
          nvml.nvmlDeviceGetCudaComputeCapability(handle[0], major, minor);
          devices.add(
              new Device(index, busId(pci), 10 * major[0] + minor[0], links(nvml, handle[0])));
        }
      }
      return devices;
    } finally {
      nvml.nvmlShutdown();
    }
  }

  private static List<String> links(Api nvml, long device) {
    List<String> targets = new ArrayList<>();
    for (int link = 0; link < LINKS_TO_ASK; link++) {
      int[] state = {0};
      if (nvml.nvmlDeviceGetNvLinkState(device, link, state) == SUCCESS && state[0] == ENABLED) {
        byte[] pci = new byte[BUS_ID_OFFSET + BUS_ID_LENGTH];
        boolean shown =
            nvml.nvmlDeviceGetNvLinkRemotePciInfo_v2(device, link, pci) == SUCCESS
                && BusId.isValid(busId(pci));
        targets.add(shown ? busId(pci) : Element.HIDDEN_SWITCH);
      }
    }
    return targets;
  }

  private static String busId(byte[] pciInfo) {
    return BusId.normal(
        new String(pciInfo, BUS_ID_OFFSET, BUS_ID_LENGTH, US_ASCII).split("\0", -1)[0]);
  }
}
