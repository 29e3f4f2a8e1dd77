package org.dl4jdist.collectives.topology;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.settings.Log;

/** Checks a tree of elements and lists the devices in it. Defaults and bandwidths are NCCL's. */
final class Inventory {
  private static final Pattern LINK_SPEED = Pattern.compile("(\\d{1,3}(?:\\.\\d{1,3})?) ?GT/s.*");
  private static final double DEFAULT_TRANSFERS = 8;
  private static final int DEFAULT_WIDTH = 16;

  /** What is left for data of one lane's GT/s: PCIe 3 x16 gives 12 GB/s. */
  private static final double GB_PER_TRANSFER = 12.0 / (8 * 16);

  private static final double NVLINK = 20;
  private static final double BLACKWELL_NVLINK = 40;
  private static final int BLACKWELL = 100;
  private static final int MAX_NVLINKS = 256;
  private static final int UNKNOWN_MEGABITS = 10_000;
  private static final double MEGABITS_PER_GB = 8_000;

  /** A GPU's {@code pci} element, and its {@code gpu} element or an empty one. */
  private record Found(String busId, Seat seat, Element gpu) {
    int device() {
      return gpu.integer("dev", -1, -1, Integer.MAX_VALUE);
    }
  }

  final List<NumaNode> numaNodes = new ArrayList<>();
  final List<Gpu> gpus = new ArrayList<>();
  final List<Port> ports = new ArrayList<>();
  int nics;
  int switches;

  private final List<Found> found = new ArrayList<>();
  private final Set<String> busIds = new HashSet<>();

  Inventory(Element system) {
    if (!system.name.equals("system")) {
      String hint = system.name.equals("graphs") ? "; this is a graph file, not a topology" : "";
      throw system.problem("is the root, where <system> was expected" + hint);
    }
    for (Element child : system.children) {
      if (child.name.equals("cpu")) {
        cpu(child);
      } else {
        refuseMisplaced(child);
      }
    }
    if (numaNodes.isEmpty()) {
      throw system.problem("has no <cpu>");
    }
    boolean numbered = found.stream().allMatch(gpu -> gpu.device() >= 0);
    found.sort(
        Comparator.comparingInt((Found gpu) -> numbered ? gpu.device() : 0)
            .thenComparing(Found::busId));
    found.forEach(this::gpu);
  }

  private void cpu(Element cpu) {
    int id = cpu.integer("numaid", numaNodes.size(), -1, NumaNode.MAX_CPUS);
    if (numaNodes.stream().anyMatch(node -> node.id() == id)) {
      throw cpu.problem("repeats numaid " + id + "; a file describes one machine");
    }
    String mask = cpu.text("affinity");
    try {
      numaNodes.add(new NumaNode(id, mask.isEmpty() ? BigInteger.ZERO : NumaNode.parseMask(mask)));
    } catch (NumberFormatException e) {
      throw cpu.invalid(
          "affinity", "a mask of up to " + NumaNode.MAX_CPUS + " bits, as in 0000ffff,0000ffff");
    }
    for (Element child : cpu.children) {
      Seat seat = new Seat(id, child.text("host_bridge"), List.of());
      switch (child.name) {
        case "pci" -> pci(child, seat);
        case "nic" -> nic(child, "", seat, UNKNOWN_MEGABITS / MEGABITS_PER_GB);
        default -> refuseMisplaced(child);
      }
    }
  }

  private void pci(Element pci, Seat above) {
    String busId = BusId.normal(pci.text("busid"));
    if (!BusId.isValid(busId)) {
      throw pci.invalid("busid", "a PCI address such as 0000:3b:00.0");
    }
    if (!busIds.add(busId)) {
      throw pci.problem("repeats busid " + busId);
    }
    String pciClass = pci.text("class");
    if (!pciClass.matches("(0[xX]\\p{XDigit}{2,6})?")) {
      throw pci.invalid("class", "a PCI class such as " + Element.GPU_CLASS);
    }
    double bandwidth = bandwidth(pci);
    List<Seat.Link> links = new ArrayList<>(above.links());
    links.add(new Seat.Link(busId, bandwidth));
    Seat seat = new Seat(above.numaNode(), above.hostBridge(), links);
    List<Element> gpu = pci.all("gpu");
    if (!gpu.isEmpty() || pciClass.startsWith("03", 2)) {
      found.add(new Found(busId, seat, gpu.isEmpty() ? new Element("gpu", pci.line) : gpu.get(0)));
      refuseBeyond(Topology.MAX_GPUS, found.size(), "GPUs", pci);
    }
    if (pci.all("nic").isEmpty() && pciClass.startsWith("02", 2)) {
      nic(new Element("nic", pci.line), busId, seat, bandwidth);
    }
    switches += pciClass.startsWith("0604", 2) ? 1 : 0;
    for (Element child : pci.children) {
      switch (child.name) {
        case "pci" -> pci(child, seat);
        case "nic" -> nic(child, busId, seat, bandwidth);
        case "gpu" -> refuseBeyond(1, gpu.size(), "GPU at one address", child);
        default -> refuseMisplaced(child);
      }
    }
  }

  private static double bandwidth(Element pci) {
    String speed = pci.text("link_speed");
    Matcher known = LINK_SPEED.matcher(speed);
    if (!known.matches() && !speed.isEmpty() && !speed.startsWith("Unknown")) {
      throw pci.invalid("link_speed", "a speed such as \"16.0 GT/s PCIe\"");
    }
    double transfers = known.matches() ? Double.parseDouble(known.group(1)) : 0;
    int width = pci.integer("link_width", 0, 0, 255);
    return (transfers == 0 ? DEFAULT_TRANSFERS : transfers)
        * (width == 0 || width == 255 ? DEFAULT_WIDTH : width)
        * GB_PER_TRANSFER;
  }

  /** A port whose speed is not stated is taken to fill its PCIe link. */
  private void nic(Element nic, String busId, Seat seat, double unstated) {
    nics++;
    List<Element> nets = nic.all("net");
    for (Element net : nets.isEmpty() ? List.of(new Element("net", nic.line)) : nets) {
      int megabits = net.integer("speed", 0, -1, Integer.MAX_VALUE);
      double stated = (megabits > 0 ? megabits : UNKNOWN_MEGABITS) / MEGABITS_PER_GB;
      String name =
          net.text("name").isEmpty() ? "NIC" + ports.size() : Log.printable(net.text("name"));
      int number = Math.max(1, net.integer("port", 1, -1, Integer.MAX_VALUE));
      ports.add(
          new Port(name, number, busId, seat, net.text("speed").isEmpty() ? unstated : stated));
      refuseBeyond(Topology.MAX_PORTS, ports.size(), "network ports", net);
    }
  }

  private void gpu(Found gpu) {
    int toSwitches = 0;
    int throughSwitches = 0;
    Map<String, Integer> peers = new HashMap<>();
    for (Element link : gpu.gpu.children) {
      if (link.name.equals("nvlink") || link.name.equals("xgmi")) {
        int count = link.integer("count", 1, 0, MAX_NVLINKS);
        String target = BusId.normal(link.text("target"));
        if (!BusId.isValid(target)) {
          throw link.invalid("target", "a PCI address such as 0000:3b:00.0");
        }
        boolean isPeer = found.stream().anyMatch(other -> other.busId.equals(target));
        boolean isSwitch = link.text("tclass").equalsIgnoreCase(Element.NVSWITCH_CLASS);
        if (isSwitch && isPeer) {
          // Each such element describes the same links, as they look from another peer.
          throughSwitches = Math.max(throughSwitches, count);
        } else if (isSwitch) {
          toSwitches += count;
        } else if (isPeer && !target.equals(gpu.busId)) {
          peers.merge(target, count, Integer::sum);
        }
      }
    }
    boolean blackwell =
        gpu.gpu.integer("sm", 0, -1, Integer.MAX_VALUE) >= BLACKWELL
            && gpu.gpu.all("xgmi").isEmpty();
    int switchLinks = Math.max(toSwitches, throughSwitches);
    double bandwidth = blackwell ? BLACKWELL_NVLINK : NVLINK;
    gpus.add(new Gpu(gpus.size(), gpu.busId, gpu.seat, switchLinks, peers, bandwidth));
  }

  /** Unknown elements are passed over, as newer versions of NCCL add some; devices never are. */
  private static void refuseMisplaced(Element element) {
    if (element.tree().anyMatch(below -> below.name.matches("cpu|pci|gpu|nic|net|nvlink"))) {
      throw element.problem("is out of place; the nesting is system, cpu, pci, then gpu or nic");
    }
  }

  private static void refuseBeyond(int limit, int count, String what, Element element) {
    if (count > limit) {
      throw element.problem("goes past the limit of " + limit + " " + what);
    }
  }
}
