package org.dl4jdist.cli;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.dl4jdist.collectives.topology.Endpoint;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.NumaNode;
import org.dl4jdist.collectives.topology.PathType;
import org.dl4jdist.collectives.topology.Port;
import org.dl4jdist.collectives.topology.Rings;
import org.dl4jdist.collectives.topology.Topology;

/** A topology and its rings, as text or JSON. */
final class TopologyReport {
  private static final String LEGEND =
      """
      NV#: so many NVLinks. PIX: one PCIe switch. PXB: several. PHB: a host bridge.
      NODE: two host bridges of a NUMA node. SYS: the link between NUMA nodes.
      """;

  private final Topology topology;
  private final List<Endpoint> devices;
  private final Rings within;
  private final Rings across;

  TopologyReport(Topology topology, Rings.CrossNic crossNic) {
    this.topology = topology;
    devices = Stream.<Endpoint>concat(topology.gpus().stream(), topology.ports().stream()).toList();
    within = Rings.within(topology.gpus());
    across =
        Rings.across(
            topology.ports().isEmpty() ? List.of() : topology.gpus(), topology.ports(), crossNic);
  }

  /** Returns the first line of the text. */
  static String summary(Topology topology) {
    return String.join(
        ", ",
        count(topology.gpus().size(), "GPU"),
        count(topology.nics(), "NIC") + " with " + count(topology.ports().size(), "port"),
        count(topology.numaNodes().size(), "NUMA node"));
  }

  static String count(int number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  String text() {
    StringBuilder out = new StringBuilder(summary(topology)).append('\n');
    for (NumaNode node : topology.numaNodes()) {
      out.append("NUMA node ").append(node.id());
      out.append(node.cpus() == 0 ? "" : ": CPUs " + node.cpuList()).append('\n');
    }
    if (!devices.isEmpty()) {
      out.append('\n').append(matrix()).append('\n').append(LEGEND);
    }
    int switchLinks = topology.gpus().stream().mapToInt(Gpu::switchLinks).max().orElse(0);
    if (switchLinks > 0) {
      out.append("A GPU has ")
          .append(switchLinks)
          .append(" NVLinks into a switch, shared among its peers.\n");
    }
    if (topology.gpus().size() > 1) {
      if (topology.gpus().stream().allMatch(gpu -> gpu.nvlinks() == 0)) {
        out.append("No NVLinks are stated. Cloud vendors' files leave them to be detected.\n");
      }
      rings("On one node", within, out);
    }
    if (!across.rings().isEmpty()) {
      rings("Across nodes", across, out);
    }
    return out.toString();
  }

  private String matrix() {
    List<List<String>> rows = new ArrayList<>();
    List<String> header = new ArrayList<>(List.of(""));
    devices.forEach(device -> header.add(device.name()));
    header.addAll(topology.gpus().isEmpty() ? List.of("NUMA") : List.of("NUMA", "Nearest NIC"));
    rows.add(header);
    for (Endpoint device : devices) {
      List<String> row = new ArrayList<>(List.of(device.name()));
      devices.forEach(other -> row.add(cell(device, other)));
      row.add(Integer.toString(device.seat().numaNode()));
      if (device instanceof Gpu gpu) {
        row.add(topology.nearestPort(gpu).map(Port::name).orElse("none"));
      }
      rows.add(row);
    }
    return Columns.left(rows);
  }

  private static String cell(Endpoint from, Endpoint to) {
    PathType path = Topology.path(from, to);
    if (path == PathType.NVL && from instanceof Gpu one && to instanceof Gpu other) {
      return "NV" + one.nvlinksTo(other);
    }
    return path == PathType.LOC ? "X" : path.name();
  }

  private static void rings(String title, Rings rings, StringBuilder out) {
    out.append(
        String.format(
            Locale.ROOT,
            "\n%s: %s of %.1f GB/s over %s or better, an estimated %.1f GB/s in all\n",
            title,
            count(rings.rings().size(), "ring"),
            rings.bandwidth(),
            rings.worst(),
            rings.total()));
    Map<String, Integer> repeats = new LinkedHashMap<>();
    for (Rings.Ring ring : rings.rings()) {
      String way =
          ring.entry().map(port -> port.name() + " > ").orElse("")
              + ring.gpus().stream().map(String::valueOf).collect(joining(" "))
              + ring.exit().map(port -> " > " + port.name()).orElse("");
      repeats.merge(way, 1, Integer::sum);
    }
    repeats.forEach(
        (way, times) ->
            out.append("  ").append(way).append(times > 1 ? "  (" + times + " times)\n" : "\n"));
  }

  String json() {
    ObjectNode root = new ObjectMapper().createObjectNode();
    root.put("gpus", topology.gpus().size()).put("nics", topology.nics());
    root.put("ports", topology.ports().size()).put("pciSwitches", topology.switches());
    ArrayNode rings = root.putArray("rings");
    within.rings().forEach(ring -> ring.gpus().forEach(rings.addArray()::add));
    root.put("ringGBps", topology.gpus().size() > 1 ? within.bandwidth() : 0);
    ArrayNode networkRings = root.putArray("networkRings");
    for (Rings.Ring ring : across.rings()) {
      ObjectNode way = networkRings.addObject();
      ring.entry().ifPresent(port -> way.put("entry", port.name()));
      ring.gpus().forEach(way.putArray("gpus")::add);
      ring.exit().ifPresent(port -> way.put("exit", port.name()));
    }
    root.put("networkRingGBps", across.bandwidth());
    ArrayNode nodes = root.putArray("numaNodes");
    topology
        .numaNodes()
        .forEach(node -> nodes.addObject().put("id", node.id()).put("cpus", node.cpuList()));
    ArrayNode list = root.putArray("devices");
    devices.forEach(device -> describe(device, list.addObject()));
    return root.toPrettyString() + "\n";
  }

  private void describe(Endpoint device, ObjectNode entry) {
    entry
        .put("name", device.name())
        .put("busId", device.busId())
        .put("numaNode", device.seat().numaNode());
    if (device instanceof Gpu gpu) {
      entry.put("nvlinks", gpu.nvlinks());
      topology.nearestPort(gpu).ifPresent(port -> entry.put("nearestNic", port.name()));
    } else if (device instanceof Port port) {
      entry.put("GBps", port.bandwidth());
    }
    ArrayNode paths = entry.putArray("paths");
    devices.forEach(other -> paths.add(cell(device, other)));
  }
}
