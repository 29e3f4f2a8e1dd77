package org.dl4jdist.collectives.topology;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** Puts together this machine's topology from a file or sysfs, and from NVML. */
final class Detection {
  private Detection() {}

  static Topology run(Settings settings, Sysfs sysfs, List<Nvml.Device> devices) {
    Optional<Path> file = settings.get(Variable.TOPO_FILE);
    Topology topology =
        file.isPresent()
            ? Topology.named(
                file.get(), () -> complete(Topology.elements(file.get()), sysfs, devices))
            : complete(
                sysfs.read(devices.stream().map(Nvml.Device::busId).toList()), sysfs, devices);
    if (settings.placement().localRank().orElse(0) == 0) {
      settings.get(Variable.TOPO_DUMP_FILE).ifPresent(dump -> write(topology, dump, settings));
    }
    return topology;
  }

  /**
   * Cloud vendors' files give only the PCI tree, so NVML fills in each GPU that they leave bare.
   */
  private static Topology complete(Element system, Sysfs sysfs, List<Nvml.Device> devices) {
    Topology stated = new Topology(system);
    for (Nvml.Device device : devices) {
      Element pci =
          system
              .tree()
              .filter(element -> BusId.normal(element.text("busid")).equals(device.busId()))
              .findFirst()
              .orElseGet(() -> system.all("cpu").get(0).addPci(device.busId(), Element.GPU_CLASS));
      if (pci.all("gpu").isEmpty()) {
        Element gpu = pci.add("gpu").set("dev", device.index()).set("sm", device.capability());
        Map<String, Integer> counts = new TreeMap<>();
        device.links().forEach(target -> counts.merge(target, 1, Integer::sum));
        counts.forEach(
            (target, count) -> {
              boolean isGpu = devices.stream().anyMatch(other -> other.busId().equals(target));
              String known = isGpu ? Element.GPU_CLASS : sysfs.pciClass(target);
              gpu.addNvlinks(target, count, known.isEmpty() ? Element.NVSWITCH_CLASS : known);
            });
      }
    }
    return devices.isEmpty() ? stated : new Topology(system);
  }

  /** A dump is a diagnostic, so failing to write one does not end the job. */
  private static void write(Topology topology, Path file, Settings settings) {
    try {
      Files.writeString(file, topology.toXml());
    } catch (IOException e) {
      settings
          .log(Log.Subsystem.GRAPH)
          .warn("NCCL_TOPO_DUMP_FILE cannot be written: {}", Log.printable(e.toString()));
    }
  }
}
