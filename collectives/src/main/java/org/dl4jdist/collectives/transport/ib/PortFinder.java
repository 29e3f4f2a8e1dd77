package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.dl4jdist.collectives.settings.NameFilter;
import org.dl4jdist.collectives.transport.DeclinedException;

/** Finds the ports to use in sysfs, so a machine that has none never loads libibverbs. */
final class PortFinder {
  private final Path devices;

  /** Takes the root of sysfs. */
  PortFinder(Path sysfs) {
    devices = sysfs.resolve("class/infiniband");
  }

  /**
   * Returns the active ports that a filter takes: those on InfiniBand if there are any, since the
   * two kinds of network do not reach each other.
   *
   * @param gidIndex the entry to use for RoCE, or -1 for the best
   * @throws DeclinedException if there is none
   */
  List<HcaPort> find(NameFilter filter, int gidIndex) throws DeclinedException {
    List<HcaPort> usable = new ArrayList<>();
    List<String> present = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    for (String device : names(devices).sorted().toList()) {
      for (int number : numbers(devices.resolve(device).resolve("ports"))) {
        present.add(device + ":" + number);
        try {
          if (filter.matches(device, number)) {
            usable.add(read(device, number, gidIndex));
          }
        } catch (DeclinedException e) {
          problems.add(device + ":" + number + " " + e.getMessage());
        }
      }
    }
    if (usable.isEmpty()) {
      throw new DeclinedException(
          whyNone(filter, present, problems),
          !present.isEmpty() && (!filter.isAny() || gidIndex >= 0));
    }
    boolean roce = usable.stream().allMatch(HcaPort::roce);
    return usable.stream().filter(port -> port.roce() == roce).toList();
  }

  private String whyNone(NameFilter filter, List<String> present, List<String> problems) {
    if (present.isEmpty()) {
      return "there is no device in " + devices;
    }
    return problems.isEmpty()
        ? "NCCL_IB_HCA=" + filter + " matches none of " + String.join(", ", present)
        : "no port is usable: " + String.join("; ", problems);
  }

  /** Returns a port's state now, such as {@code ACTIVE} or {@code DOWN}. */
  String state(String device, int number) {
    return text(directory(device, number).resolve("state")).replaceFirst("^\\d+: ", "");
  }

  private HcaPort read(String device, int number, int gidIndex) throws DeclinedException {
    Path port = directory(device, number);
    String state = state(device, number);
    if (!state.equals("ACTIVE")) {
      throw new DeclinedException("is " + state, false);
    }
    String layer = text(port.resolve("link_layer"));
    boolean roce = layer.equals("Ethernet");
    if (!roce && !layer.equals("InfiniBand")) {
      throw new DeclinedException("is on neither InfiniBand nor Ethernet", false);
    }
    int forced = roce ? gidIndex : 0;
    Optional<Gid> gid =
        forced >= 0
            ? gid(port, forced)
            : numbers(port.resolve("gids")).stream()
                .flatMap(index -> gid(port, index).stream())
                .min(Comparator.comparingInt(Gid::merit).reversed().thenComparingInt(Gid::index));
    if (gid.isEmpty()) {
      throw new DeclinedException(
          roce && gidIndex >= 0 ? "has no GID at NCCL_IB_GID_INDEX=" + gidIndex : "has no GID",
          false);
    }
    int numaNode = number(devices.resolve(device).resolve("device/numa_node"), -1);
    return new HcaPort(device, number, roce, number(port.resolve("lid"), 0), gid.get(), numaNode);
  }

  private Path directory(String device, int number) {
    return devices.resolve(device).resolve("ports").resolve(Integer.toString(number));
  }

  private static Optional<Gid> gid(Path port, int index) {
    String type = text(port.resolve("gid_attrs/types/" + index));
    return Gid.parse(index, text(port.resolve("gids/" + index)), type);
  }

  private static int number(Path file, int fallback) {
    String text = text(file);
    return text.matches("0x\\p{XDigit}{1,4}|0|-?[1-9]\\d{0,5}") ? Integer.decode(text) : fallback;
  }

  /** A GID index is one byte in an address, and so is a port's number. */
  private static List<Integer> numbers(Path directory) {
    return names(directory)
        .filter(name -> name.matches("\\d{1,3}"))
        .map(Integer::valueOf)
        .filter(number -> number < 256)
        .sorted()
        .toList();
  }

  private static Stream<String> names(Path directory) {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.map(entry -> entry.getFileName().toString()).toList().stream();
    } catch (IOException absent) {
      return Stream.empty();
    }
  }

  /** The kernel refuses to read the attributes of an unused entry. */
  private static String text(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException unreadable) {
      return "";
    }
  }
}
