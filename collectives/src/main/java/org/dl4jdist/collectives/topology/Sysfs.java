package org.dl4jdist.collectives.topology;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Reads NUMA nodes and the PCI tree from Linux's sysfs. Containers hide parts of it and other
 * systems have none, so whatever cannot be read is left out.
 */
public final class Sysfs {
  private static final String NVIDIA = "0x10de";
  private static final String AMD = "0x1002";

  private final Path root;

  /** Takes the directory on which sysfs is mounted, which is {@code /sys} except in tests. */
  public Sysfs(Path root) {
    this.root = root;
  }

  /**
   * Returns the NUMA node that has all the CPUs a process may run on, or -1 if none has.
   *
   * @param status that process's {@code status} file in procfs
   */
  public int numaNodeOfProcess(Path status) {
    Path nodes = root.resolve("devices/system/node");
    if (!Files.exists(nodes.resolve("node1"))) {
      return -1;
    }
    String key = "Cpus_allowed:";
    BigInteger allowed =
        mask(
            text(status)
                .lines()
                .filter(line -> line.startsWith(key))
                .findFirst()
                .orElse(key)
                .substring(key.length()));
    for (NumaNode node : numaNodes()) {
      if (allowed.signum() > 0 && allowed.andNot(node.affinity()).signum() == 0) {
        return node.id();
      }
    }
    return -1;
  }

  /** Returns the NUMA nodes. This loads no native library and no XML parser. */
  public List<NumaNode> numaNodes() {
    List<NumaNode> nodes = new ArrayList<>();
    for (Path node : entries(root.resolve("devices/system/node"))) {
      if (name(node).matches("node\\d{1,4}")) {
        int id = Integer.parseInt(name(node).substring("node".length()));
        nodes.add(new NumaNode(id, mask(text(node.resolve("cpumap")))));
      }
    }
    return nodes;
  }

  /** Returns the tree. Of NVIDIA's GPUs it holds only {@code usable}, unless that is empty. */
  Element read(List<String> usable) {
    Element system = Element.system();
    TreeMap<Integer, Element> cpus = new TreeMap<>();
    for (NumaNode node : numaNodes()) {
      Element cpu = system.add("cpu").set("numaid", node.id());
      cpus.put(node.id(), cpu.set("affinity", NumaNode.formatMask(node.affinity())));
    }
    if (cpus.isEmpty()) {
      cpus.put(0, system.add("cpu").set("numaid", 0));
    }
    Map<String, Element> switches = new TreeMap<>();
    for (Path entry : entries(root.resolve("bus/pci/devices"))) {
      Path device = real(entry);
      String pciClass = text(device.resolve("class"));
      String vendor = text(device.resolve("vendor"));
      boolean isListed = usable.isEmpty() || usable.contains(name(device));
      // Other display controllers are the management console's, and compute nothing.
      boolean isGpu =
          pciClass.startsWith("0x03")
              && (vendor.equals(AMD) || (vendor.equals(NVIDIA) && isListed));
      List<Element> ports = pciClass.startsWith("0x02") ? ports(device) : List.of();
      if (BusId.isValid(name(device)) && (isGpu || !ports.isEmpty())) {
        Element cpu =
            cpus.getOrDefault(number(device.resolve("numa_node")), cpus.firstEntry().getValue());
        Element pci = attach(device, cpu, switches);
        if (!ports.isEmpty()) {
          pci.add("nic").children.addAll(ports);
        }
      }
    }
    return system;
  }

  /** Returns a device's class, or the empty text if it is not shown. */
  String pciClass(String busId) {
    return entries(root.resolve("bus/pci/devices")).stream()
        .filter(entry -> name(entry).equals(busId))
        .map(entry -> text(entry.resolve("class")))
        .findFirst()
        .orElse("");
  }

  /**
   * Adds a device below its switch. Its directory is inside that of a port: a root port, or a
   * switch's downstream port, which is inside the upstream port that stands for the whole switch.
   */
  private static Element attach(Path device, Element cpu, Map<String, Element> switches) {
    Path port = device.resolve("..").normalize();
    Path upstream = port.resolve("..").normalize();
    boolean hasPort = BusId.isValid(name(port));
    boolean hasSwitch = hasPort && BusId.isValid(name(upstream));
    Element parent = hasSwitch ? switches.get(name(upstream)) : cpu;
    if (parent == null) {
      parent = attach(upstream, cpu, switches);
      switches.put(name(upstream), parent);
    }
    Element pci = parent.addPci(name(device), text(device.resolve("class")));
    pci.set("vendor", text(device.resolve("vendor"))).set("device", text(device.resolve("device")));
    // An idle GPU slows its link down, so go by what both ends can do, not by the current state.
    pci.set("link_speed", text(lesser(device, port, "max_link_speed")));
    pci.set("link_width", Math.max(0, number(lesser(device, port, "max_link_width"))));
    return hasSwitch ? pci : pci.set("host_bridge", name(hasPort ? upstream : port));
  }

  private static Path lesser(Path device, Path port, String file) {
    int ports = number(port.resolve(file));
    return (ports > 0 && ports < number(device.resolve(file)) ? port : device).resolve(file);
  }

  /** Returns the active verbs ports, or if there are none the interfaces that are not down. */
  private static List<Element> ports(Path device) {
    List<Element> ports = new ArrayList<>();
    for (Path adapter : entries(device.resolve("infiniband"))) {
      for (Path port : entries(adapter.resolve("ports"))) {
        if (text(port.resolve("state")).contains("ACTIVE")) {
          ports.add(net(adapter, 1000 * number(port.resolve("rate"))).set("port", name(port)));
        }
      }
    }
    if (ports.isEmpty()) {
      Stream<Path> virtio =
          entries(device).stream().filter(entry -> name(entry).startsWith("virtio"));
      Stream.concat(Stream.of(device), virtio)
          .flatMap(holder -> entries(holder.resolve("net")).stream())
          .filter(link -> !text(link.resolve("operstate")).equals("down"))
          .forEach(link -> ports.add(net(link, number(link.resolve("speed")))));
    }
    return ports;
  }

  private static Element net(Path directory, int megabits) {
    return new Element("net", 0).set("name", name(directory)).set("speed", Math.max(-1, megabits));
  }

  private static BigInteger mask(String words) {
    try {
      return NumaNode.parseMask(words);
    } catch (NumberFormatException e) {
      return BigInteger.ZERO;
    }
  }

  /** Returns the whole number with which a file begins, or -1. */
  private static int number(Path file) {
    String digits = text(file).split("\\D", 2)[0];
    return digits.isEmpty() || digits.length() > 6 ? -1 : Integer.parseInt(digits);
  }

  private static String text(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException e) {
      return "";
    }
  }

  private static List<Path> entries(Path directory) {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  private static Path real(Path link) {
    try {
      return link.toRealPath();
    } catch (IOException e) {
      return link;
    }
  }

  private static String name(Path path) {
    return String.valueOf(path.getFileName());
  }
}
