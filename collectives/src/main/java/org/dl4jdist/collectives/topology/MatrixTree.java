package org.dl4jdist.collectives.topology;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.topology.SmiMatrix.Row;

/**
 * Makes up the simplest PCI tree that gives a matrix. Devices that a kind of path joins are grouped
 * under the hardware that the kind names. A matrix states no addresses or speeds, so the addresses
 * are invented and the speeds left to their defaults.
 */
final class MatrixTree {
  /** No GPU has more NVLinks, so a row that adds up to more counts the same ones again. */
  private static final int MOST_NVLINKS = 18;

  private final List<Row> rows;
  private int switches;

  private MatrixTree(List<Row> rows) {
    this.rows = rows;
  }

  static Element build(SmiMatrix matrix) {
    return new MatrixTree(matrix.rows()).system();
  }

  private Element system() {
    Element system = Element.system();
    List<Integer> all = IntStream.range(0, rows.size()).boxed().toList();
    List<List<Integer>> nodes = merge(groups(all, PathType.NODE), this::mayShareNode);
    int[] ids =
        nodes.stream()
            .mapToInt(node -> node.stream().mapToInt(i -> rows.get(i).numaNode()).max().orElse(-1))
            .toArray();
    Set<Integer> given = new HashSet<>();
    for (int node = 0; node < nodes.size(); node++) {
      int id = ids[node] < 0 || given.contains(ids[node]) ? unused(ids, given) : ids[node];
      given.add(id);
      BigInteger cpus =
          nodes.get(node).stream()
              .map(i -> rows.get(i).cpus())
              .reduce(BigInteger.ZERO, BigInteger::or);
      Element cpu = system.add("cpu").set("numaid", id).set("affinity", NumaNode.formatMask(cpus));
      for (List<Integer> bridge : groups(nodes.get(node), PathType.PHB)) {
        for (List<Integer> branch : groups(bridge, PathType.PXB)) {
          branch(cpu, branch).set("host_bridge", bridge.get(0));
        }
      }
    }
    return system;
  }

  private static int unused(int[] stated, Set<Integer> given) {
    return IntStream.iterate(0, id -> id + 1)
        .filter(id -> !given.contains(id) && Arrays.stream(stated).noneMatch(other -> other == id))
        .findFirst()
        .orElseThrow();
  }

  /**
   * An NVLink hides the PCIe path. Such GPUs share a node unless something says that they do not.
   */
  private boolean mayShareNode(List<Integer> some, List<Integer> others) {
    return !anyPair(some, others, (a, b) -> rows.get(a).path(b) == PathType.SYS)
        && anyPair(some, others, (a, b) -> rows.get(a).cpus().equals(rows.get(b).cpus()));
  }

  private Element branch(Element cpu, List<Integer> devices) {
    if (devices.size() == 1) {
      return device(cpu, devices.get(0));
    }
    Element top = addSwitch(cpu);
    List<List<Integer>> leaves = groups(devices, PathType.PIX);
    for (List<Integer> leaf : leaves) {
      Element parent = leaves.size() == 1 ? top : addSwitch(top);
      leaf.forEach(index -> device(parent, index));
    }
    return top;
  }

  private Element addSwitch(Element parent) {
    return parent.addPci(BusId.invented(rows.size() + switches++), Element.SWITCH_CLASS);
  }

  private Element device(Element parent, int index) {
    Row row = rows.get(index);
    Element pci =
        parent.addPci(BusId.invented(index), row.isGpu() ? Element.GPU_CLASS : Element.NIC_CLASS);
    if (!row.isGpu()) {
      pci.add("nic").add("net").set("name", row.name());
      return pci;
    }
    Element gpu = pci.add("gpu").set("dev", index);
    var links = IntStream.range(0, rows.size()).map(row::nvlinks).summaryStatistics();
    if (links.getSum() > MOST_NVLINKS || links.getMax() == MOST_NVLINKS) {
      gpu.addNvlinks(Element.HIDDEN_SWITCH, links.getMax(), Element.NVSWITCH_CLASS);
    } else {
      IntStream.range(0, rows.size())
          .filter(peer -> row.nvlinks(peer) > 0)
          .forEach(
              peer -> gpu.addNvlinks(BusId.invented(peer), row.nvlinks(peer), Element.GPU_CLASS));
    }
    return pci;
  }

  /** Divides devices into those that PCIe paths no worse than {@code limit} connect. */
  private List<List<Integer>> groups(List<Integer> devices, PathType limit) {
    BiPredicate<Integer, Integer> near =
        (a, b) -> rows.get(a).path(b) != PathType.NVL && rows.get(a).path(b).isWithin(limit);
    return merge(
        devices.stream().map(List::of).toList(), (some, others) -> anyPair(some, others, near));
  }

  private static List<List<Integer>> merge(
      List<List<Integer>> groups, BiPredicate<List<Integer>, List<Integer>> belongTogether) {
    List<List<Integer>> left = new ArrayList<>(groups);
    List<List<Integer>> merged = new ArrayList<>();
    while (!left.isEmpty()) {
      List<Integer> group = new ArrayList<>(left.remove(0));
      int next = 0;
      while (next < left.size()) {
        if (belongTogether.test(group, left.get(next))) {
          group.addAll(left.remove(next));
          next = 0;
        } else {
          next++;
        }
      }
      merged.add(group.stream().sorted().toList());
    }
    return merged;
  }

  private static boolean anyPair(
      List<Integer> some, List<Integer> others, BiPredicate<Integer, Integer> test) {
    return some.stream().anyMatch(a -> others.stream().anyMatch(b -> test.test(a, b)));
  }
}
