package org.dl4jdist.launch;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The GPUs that ranks will see, read from the kernel's files so that no driver has to start. */
public final class Gpus {
  private final Path root;
  private final List<String> busIds;

  /**
   * Finds the GPUs, numbered as CUDA does under {@code CUDA_DEVICE_ORDER=PCI_BUS_ID}.
   *
   * @param root the directory that holds {@code proc} and {@code sys}
   * @param visible the value of {@code CUDA_VISIBLE_DEVICES}, if it is set
   */
  Gpus(Path root, Optional<String> visible) {
    this.root = root;
    List<String> all = List.of();
    try (Stream<Path> gpus = Files.list(root.resolve("proc/driver/nvidia/gpus"))) {
      all = gpus.map(gpu -> gpu.getFileName().toString()).sorted().toList();
    } catch (IOException noDriver) {
      // Then there is no GPU.
    }
    busIds = visible.isPresent() ? select(all, visible.get()) : all;
  }

  /** Returns the number of NVIDIA GPUs that this process can see. */
  public static int count() {
    return new Gpus(Path.of("/"), Optional.ofNullable(System.getenv("CUDA_VISIBLE_DEVICES")))
        .busIds.size();
  }

  /** As CUDA does, takes numbers and starts of UUIDs up to the first that names no GPU. */
  private List<String> select(List<String> all, String visible) {
    List<String> selected = new ArrayList<>();
    for (String entry : visible.split(",")) {
      String name = entry.strip();
      Optional<String> gpu =
          name.matches("\\d{1,4}")
              ? all.stream().skip(Integer.parseInt(name)).findFirst()
              : all.stream().filter(id -> hasUuid(id, name)).findFirst();
      if (gpu.isEmpty()) {
        break;
      }
      selected.add(gpu.get());
    }
    return selected;
  }

  private boolean hasUuid(String busId, String start) {
    return start.startsWith("GPU-")
        && read("proc/driver/nvidia/gpus/" + busId + "/information").contains(start);
  }

  /**
   * Returns the cores of the NUMA node next to a rank's GPU, as a list for {@code taskset}, among
   * those that this process may use. It is empty where binding would narrow nothing, or leave none.
   */
  Optional<String> coresNear(int localRank) {
    if (busIds.isEmpty()) {
      return Optional.empty();
    }
    String gpu = busIds.get(localRank % busIds.size()).toLowerCase(Locale.ROOT);
    BitSet near = cores(read("sys/bus/pci/devices/" + gpu + "/local_cpulist"));
    BitSet allowed =
        cores(read("proc/self/status").replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1"));
    near.and(allowed);
    return near.isEmpty() || near.equals(allowed)
        ? Optional.empty()
        : Optional.of(near.stream().mapToObj(Integer::toString).collect(Collectors.joining(",")));
  }

  private static BitSet cores(String list) {
    BitSet cores = new BitSet();
    for (String range : list.strip().split(",")) {
      if (range.matches("\\d{1,5}(-\\d{1,5})?")) {
        String[] ends = range.split("-");
        cores.set(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]) + 1);
      }
    }
    return cores;
  }

  private String read(String file) {
    try {
      return Files.readString(root.resolve(file));
    } catch (IOException absent) {
      return "";
    }
  }
}
