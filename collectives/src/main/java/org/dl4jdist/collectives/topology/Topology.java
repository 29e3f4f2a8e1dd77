package org.dl4jdist.collectives.topology;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;

/** One machine's NUMA nodes, GPUs and NICs, and the paths between them. Immutable. */
public final class Topology {
  /** The largest file that is read. */
  public static final int MAX_BYTES = 4 << 20;

  static final int MAX_DEPTH = 64;
  static final int MAX_GPUS = 128;
  static final int MAX_PORTS = 256;

  private final Element system;
  private final Inventory inventory;

  Topology(Element system) {
    this.system = system;
    this.inventory = new Inventory(system);
  }

  /**
   * Returns this machine, from {@code NCCL_TOPO_FILE} or else from sysfs, with the NVLinks that
   * NVML knows of. The first rank of each node writes it to {@code NCCL_TOPO_DUMP_FILE}.
   *
   * @throws TopologyException if the file cannot be read
   */
  public static Topology detect(Settings settings) {
    return Detection.run(settings, new Sysfs(Path.of("/sys")), Nvml.installedGpus());
  }

  /** Reads NCCL's XML or the output of {@code nvidia-smi topo -m}. */
  public static Topology read(Path file) {
    return named(file, () -> new Topology(elements(file)));
  }

  /** Reads the text of such a file. */
  public static Topology parse(String text) {
    return new Topology(elements(text));
  }

  /** Returns the names of the built-in machines. */
  public static List<String> builtInNames() {
    return Machines.NAMES;
  }

  /** Returns a built-in machine by name. */
  public static Optional<Topology> builtIn(String name) {
    return Machines.named(name).map(Topology::new);
  }

  /** Puts a file's name into any complaint about it. */
  static Topology named(Path file, Supplier<Topology> reader) {
    try {
      return reader.get();
    } catch (TopologyException e) {
      throw new TopologyException(Log.printable(file.toString()) + ": " + e.getMessage(), e);
    }
  }

  static Element elements(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      refuseLarge(bytes.length);
      return elements(new String(bytes, UTF_8));
    } catch (NoSuchFileException e) {
      throw new TopologyException("there is no such file", e);
    } catch (IOException e) {
      throw new TopologyException("cannot be read: " + Log.printable(e.toString()), e);
    }
  }

  private static Element elements(String whole) {
    refuseLarge(whole.length());
    String text = whole.startsWith("\uFEFF") ? whole.substring(1) : whole;
    if (text.indexOf('\0') >= 0) {
      throw TopologyException.at(1, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    }
    boolean isXml = text.stripLeading().startsWith("<") || text.contains("<system");
    return isXml ? Xml.read(text) : MatrixTree.build(SmiMatrix.parse(text));
  }

  private static void refuseLarge(int length) {
    if (length > MAX_BYTES) {
      throw new TopologyException("it is larger than the limit of " + (MAX_BYTES >> 20) + " MiB");
    }
  }

  /** Returns the NUMA nodes, in the order of the source. */
  public List<NumaNode> numaNodes() {
    return List.copyOf(inventory.numaNodes);
  }

  /** Returns the GPUs, by index. */
  public List<Gpu> gpus() {
    return List.copyOf(inventory.gpus);
  }

  /** Returns the ports of all NICs. */
  public List<Port> ports() {
    return List.copyOf(inventory.ports);
  }

  /** Returns the number of NICs, each of which has one port or more. */
  public int nics() {
    return inventory.nics;
  }

  /** Returns the number of PCIe switches. */
  public int switches() {
    return inventory.switches;
  }

  /** Returns the GPU at an address, which may be spelled as CUDA, NVML or sysfs does. */
  public Optional<Gpu> gpu(String busId) {
    String wanted = BusId.normal(busId);
    return inventory.gpus.stream().filter(gpu -> gpu.busId().equals(wanted)).findFirst();
  }

  /** Returns the path between the GPUs at two addresses; the worst kind if either is unknown. */
  public PathType path(String busId, String otherBusId) {
    return gpu(busId).flatMap(a -> gpu(otherBusId).map(b -> path(a, b))).orElse(PathType.SYS);
  }

  /** Returns what lies between two devices. */
  public static PathType path(Endpoint a, Endpoint b) {
    if (a.equals(b)) {
      return PathType.LOC;
    }
    boolean linked = a instanceof Gpu one && b instanceof Gpu other && one.nvlinksTo(other) > 0;
    return linked ? PathType.NVL : a.seat().pathTo(b.seat());
  }

  /** Returns all ports, nearest to a GPU first, and of equally near ones the fastest. */
  public List<Port> portsNear(Gpu gpu) {
    return inventory.ports.stream()
        .sorted(
            Comparator.comparing((Port port) -> path(gpu, port))
                .thenComparingDouble(port -> -port.bandwidth()))
        .toList();
  }

  /** Returns the port for a GPU to use. GPUs that have the same best ones take them in turn. */
  public Optional<Port> nearestPort(Gpu gpu) {
    List<Port> best = bestPorts(gpu);
    long turn =
        inventory.gpus.subList(0, gpu.index()).stream()
            .filter(earlier -> bestPorts(earlier).equals(best))
            .count();
    return best.isEmpty() ? Optional.empty() : Optional.of(best.get((int) (turn % best.size())));
  }

  private List<Port> bestPorts(Gpu gpu) {
    List<Port> near = portsNear(gpu);
    return near.stream()
        .takeWhile(port -> path(gpu, port) == path(gpu, near.get(0)))
        .takeWhile(port -> port.bandwidth() >= near.get(0).bandwidth())
        .toList();
  }

  /** Returns this machine in NCCL's XML. */
  public String toXml() {
    return Xml.write(system);
  }
}
