package org.dl4jdist.collectives.topology;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Three typical servers, each with two NUMA nodes and eight GPUs. */
final class Machines {
  static final List<String> NAMES = List.of("nvswitch", "cube-mesh", "pcie");

  private static final int GPUS = 8;
  private static final int CPUS_PER_NODE = 32;

  /** Two fully joined quads, and a link from each GPU to its twin in the other: six links a GPU. */
  private static final int[][] CUBE_MESH = {
    {0, 1, 1}, {0, 2, 1}, {0, 3, 2}, {1, 2, 2}, {1, 3, 1}, {2, 3, 2},
    {4, 5, 1}, {4, 6, 1}, {4, 7, 2}, {5, 6, 2}, {5, 7, 1}, {6, 7, 2},
    {0, 4, 2}, {1, 5, 2}, {2, 6, 1}, {3, 7, 1}
  };

  private final Element system = Element.system();
  private final List<Element> gpus = new ArrayList<>();

  /** Each PCIe switch holds some of the GPUs and one NIC. */
  private Machines(int switches, int transfers, int capability, int nicGigabits) {
    for (int node = 0; node < 2; node++) {
      BigInteger cpus =
          NumaNode.parseList("0-" + (CPUS_PER_NODE - 1)).shiftLeft(node * CPUS_PER_NODE);
      Element cpu =
          system.add("cpu").set("numaid", node).set("affinity", NumaNode.formatMask(cpus));
      for (int i = node * switches / 2; i < (node + 1) * switches / 2; i++) {
        Element branch = pci(cpu, 2 * GPUS + i, Element.SWITCH_CLASS, transfers);
        while (gpus.size() < (i + 1) * GPUS / switches) {
          Element gpu = pci(branch, gpus.size(), Element.GPU_CLASS, transfers).add("gpu");
          gpus.add(gpu.set("dev", gpus.size()).set("sm", capability));
        }
        Element nic = pci(branch, GPUS + i, Element.NIC_CLASS, transfers).add("nic");
        nic.add("net").set("name", "mlx5_" + i).set("speed", 1000 * nicGigabits);
      }
    }
  }

  static Optional<Element> named(String name) {
    return switch (name) {
      case "nvswitch" -> Optional.of(nvswitch());
      case "cube-mesh" -> Optional.of(cubeMesh());
      case "pcie" -> Optional.of(new Machines(2, 16, 89, 100).system);
      default -> Optional.empty();
    };
  }

  private static Element nvswitch() {
    Machines machine = new Machines(8, 32, 90, 400);
    machine.gpus.forEach(gpu -> gpu.addNvlinks(Element.HIDDEN_SWITCH, 18, Element.NVSWITCH_CLASS));
    return machine.system;
  }

  private static Element cubeMesh() {
    Machines machine = new Machines(4, 8, 70, 100);
    for (int[] edge : CUBE_MESH) {
      machine.gpus.get(edge[0]).addNvlinks(BusId.invented(edge[1]), edge[2], Element.GPU_CLASS);
      machine.gpus.get(edge[1]).addNvlinks(BusId.invented(edge[0]), edge[2], Element.GPU_CLASS);
    }
    return machine.system;
  }

  private static Element pci(Element parent, int address, String pciClass, int transfers) {
    return parent
        .addPci(BusId.invented(address), pciClass)
        .set("link_speed", transfers + ".0 GT/s PCIe")
        .set("link_width", 16);
  }
}
