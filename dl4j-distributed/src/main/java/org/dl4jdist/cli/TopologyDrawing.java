package org.dl4jdist.cli;

import java.io.StringWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;
import org.dl4jdist.collectives.topology.Endpoint;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.NumaNode;
import org.dl4jdist.collectives.topology.Seat;
import org.dl4jdist.collectives.topology.Topology;

/** Draws each NUMA node's PCI tree with the devices in one row, and the NVLinks below that row. */
final class TopologyDrawing {
  private static final int COLUMN = 84;
  private static final int LEVEL = 70;
  private static final int BOX_WIDTH = 74;
  private static final int BOX_HEIGHT = 30;
  private static final int MARGIN = 24;
  private static final int TOP = 70;
  private static final int NVLINK_DEPTH = 130;
  private static final int NARROWEST = 520;
  private static final String STYLE =
      """
      text { font: 13px sans-serif; fill: #1f2328; text-anchor: middle }
      rect { stroke: #57606a; fill: #eaeef2 } .page { stroke: none; fill: white }
      .numa { fill: #fff1c2 } .gpu { fill: #d3f2d0 } .nic { fill: #d6e9ff }
      path { fill: none; stroke: #57606a } .nvlink { stroke: #1a7f37; stroke-opacity: 0.7 }
      """;

  /** A box, with those that hang from it. */
  private static final class Box {
    final String label;
    final String style;
    final Map<Object, Box> children = new LinkedHashMap<>();
    int x;
    int y;

    Box(String label, String style) {
      this.label = label;
      this.style = style;
    }
  }

  private final Topology topology;
  private final List<Box> roots = new ArrayList<>();
  private final Map<Endpoint, Box> boxes = new HashMap<>();
  private final int deviceRow;
  private int columns;

  TopologyDrawing(Topology topology) {
    this.topology = topology;
    List<Endpoint> devices =
        Stream.<Endpoint>concat(topology.gpus().stream(), topology.ports().stream()).toList();
    deviceRow =
        TOP
            + LEVEL
                * devices.stream()
                    .mapToInt(device -> Math.max(1, device.seat().links().size()))
                    .max()
                    .orElse(0);
    for (NumaNode node : topology.numaNodes()) {
      Box root = new Box("NUMA " + node.id(), "numa");
      devices.stream()
          .filter(device -> device.seat().numaNode() == node.id())
          .forEach(device -> hang(device, root));
      roots.add(root);
      place(root, TOP);
    }
  }

  private void hang(Endpoint device, Box root) {
    Box parent = root;
    for (Seat.Link link : device.seat().links()) {
      if (!link.busId().equals(device.busId())) {
        parent = parent.children.computeIfAbsent(link, key -> new Box("switch", "switch"));
      }
    }
    Box box = new Box(device.name(), device instanceof Gpu ? "gpu" : "nic");
    parent.children.put(device, box);
    boxes.put(device, box);
  }

  private void place(Box box, int y) {
    int first = columns;
    box.children.values().forEach(child -> place(child, y + LEVEL));
    columns = Math.max(columns, first + 1);
    box.x = MARGIN + (first + columns) * COLUMN / 2;
    box.y = box.children.isEmpty() && y > TOP ? deviceRow : y;
  }

  String svg() {
    boolean hasNvlinks = topology.gpus().stream().anyMatch(gpu -> gpu.nvlinks() > 0);
    int width = Math.max(NARROWEST, 2 * MARGIN + columns * COLUMN);
    int height = deviceRow + BOX_HEIGHT + MARGIN + (hasNvlinks ? NVLINK_DEPTH : 0);
    StringWriter text = new StringWriter();
    try {
      XMLStreamWriter out = XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(text);
      out.writeStartElement("svg");
      out.writeDefaultNamespace("http://www.w3.org/2000/svg");
      attributes(out, "width", width, "height", height, "viewBox", "0 0 " + width + " " + height);
      element(out, "title", TopologyReport.summary(topology));
      element(out, "style", STYLE);
      element(out, "rect", "", "class", "page", "width", width, "height", height);
      String key = hasNvlinks ? ". Green lines are NVLinks, wider where there are more." : "";
      element(out, "text", TopologyReport.summary(topology) + key, "x", width / 2, "y", MARGIN + 6);
      nvlinks(out, width / 2);
      for (Box root : roots) {
        draw(out, root);
      }
      out.writeEndDocument();
      out.close();
    } catch (XMLStreamException e) {
      throw new IllegalStateException("Writing SVG into memory failed", e);
    }
    return text + "\n";
  }

  private void nvlinks(XMLStreamWriter out, int middle) throws XMLStreamException {
    int switchLinks = topology.gpus().stream().mapToInt(Gpu::switchLinks).max().orElse(0);
    Box fabric = new Box("NVSwitch", "gpu");
    fabric.x = middle;
    fabric.y = deviceRow + NVLINK_DEPTH;
    for (Gpu gpu : topology.gpus()) {
      Box from = boxes.getOrDefault(gpu, fabric);
      String start = "M" + from.x + " " + (deviceRow + BOX_HEIGHT / 2);
      if (gpu.switchLinks() > 0) {
        nvlink(out, start + " L" + fabric.x + " " + fabric.y, gpu.switchLinks());
      }
      for (Gpu peer : topology.gpus().subList(0, gpu.index())) {
        if (gpu.directLinksTo(peer) > 0) {
          int x = boxes.getOrDefault(peer, fabric).x;
          int sag =
              deviceRow + BOX_HEIGHT + 2 * NVLINK_DEPTH * Math.abs(x - from.x) / (columns * COLUMN);
          String curve =
              " Q" + (x + from.x) / 2 + " " + sag + " " + x + " " + (deviceRow + BOX_HEIGHT / 2);
          nvlink(out, start + curve, gpu.directLinksTo(peer));
        }
      }
    }
    if (switchLinks > 0) {
      draw(out, fabric);
    }
  }

  private static void nvlink(XMLStreamWriter out, String shape, int links)
      throws XMLStreamException {
    element(
        out, "path", "", "class", "nvlink", "d", shape, "stroke-width", Math.min(5, 2 * links - 1));
  }

  private static void draw(XMLStreamWriter out, Box box) throws XMLStreamException {
    for (Box child : box.children.values()) {
      String elbow = "M" + box.x + " " + box.y + " v" + LEVEL / 2 + " H" + child.x + " V" + child.y;
      element(out, "path", "", "d", elbow);
      draw(out, child);
    }
    int left = box.x - BOX_WIDTH / 2;
    int top = box.y - BOX_HEIGHT / 2;
    element(
        out,
        "rect",
        "",
        "class",
        box.style,
        "x",
        left,
        "y",
        top,
        "width",
        BOX_WIDTH,
        "height",
        BOX_HEIGHT,
        "rx",
        5);
    element(out, "text", box.label, "x", box.x, "y", box.y + 5);
  }

  private static void element(XMLStreamWriter out, String name, String content, Object... pairs)
      throws XMLStreamException {
    out.writeCharacters("\n");
    out.writeStartElement(name);
    attributes(out, pairs);
    out.writeCharacters(content);
    out.writeEndElement();
  }

  private static void attributes(XMLStreamWriter out, Object... pairs) throws XMLStreamException {
    for (int i = 0; i < pairs.length; i += 2) {
      out.writeAttribute(pairs[i].toString(), pairs[i + 1].toString());
    }
  }
}
