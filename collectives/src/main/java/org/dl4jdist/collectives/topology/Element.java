package org.dl4jdist.collectives.topology;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.dl4jdist.collectives.settings.Log;

/** An element of NCCL's topology format. Attributes that we do not know are kept for writing. */
final class Element {
  static final String SWITCH_CLASS = "0x060400";
  static final String GPU_CLASS = "0x030200";
  static final String NIC_CLASS = "0x020700";
  static final String NVSWITCH_CLASS = "0x068000";

  /** NCCL's stand-in for the address of an NVSwitch that the system does not show. */
  static final String HIDDEN_SWITCH = "fffffff:ff:ff.0";

  final String name;
  final int line;
  final Map<String, String> attributes = new LinkedHashMap<>();
  final List<Element> children = new ArrayList<>();

  Element(String name, int line) {
    this.name = name;
    this.line = line;
  }

  static Element system() {
    return new Element("system", 0).set("version", 1);
  }

  /** Adds a child, and returns it. */
  Element add(String childName) {
    Element child = new Element(childName, 0);
    children.add(child);
    return child;
  }

  /** Adds a PCI device or switch, and returns it. */
  Element addPci(String busId, String pciClass) {
    return add("pci").set("busid", busId).set("class", pciClass);
  }

  /** Adds NVLinks to this {@code gpu} element. */
  void addNvlinks(String target, int count, String targetClass) {
    add("nvlink").set("target", target).set("count", count).set("tclass", targetClass);
  }

  Element set(String attribute, Object value) {
    attributes.put(attribute, value.toString());
    return this;
  }

  /** Returns an attribute, or the empty text if there is none. */
  String text(String attribute) {
    return attributes.getOrDefault(attribute, "").strip();
  }

  int integer(String attribute, int fallback, int least, int most) {
    String text = text(attribute);
    if (text.isEmpty()) {
      return fallback;
    }
    if (!text.matches("-?\\d{1,10}")
        || Long.parseLong(text) < least
        || Long.parseLong(text) > most) {
      throw invalid(attribute, "a whole number from " + least + " to " + most);
    }
    return Integer.parseInt(text);
  }

  List<Element> all(String childName) {
    return children.stream().filter(child -> child.name.equals(childName)).toList();
  }

  /** Returns this element and all below it, in document order. */
  Stream<Element> tree() {
    return Stream.concat(Stream.of(this), children.stream().flatMap(Element::tree));
  }

  TopologyException invalid(String attribute, String expected) {
    return problem(
        "has " + attribute + "=\"" + Log.printable(text(attribute)) + "\"; expected " + expected);
  }

  TopologyException problem(String what) {
    return TopologyException.at(line, "<" + Log.printable(name) + "> " + what);
  }
}
