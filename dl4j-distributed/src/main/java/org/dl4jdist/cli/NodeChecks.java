package org.dl4jdist.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.control.Interfaces;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** What the doctor checks of a node's system, whose {@code proc} and {@code sys} are under root. */
record NodeChecks(Path root, Settings settings) {
  private static final long ENOUGH_SHARED_MEMORY = 256 << 20;
  private static final long ENOUGH_LOCKED_MEMORY = 1 << 30;
  private static final int OLDEST_DRIVER = 525;

  List<Finding> examine() {
    List<Finding> findings =
        new ArrayList<>(
            List.of(backend(), cores(), driver(), sharedMemory(), lockedMemory(), interfaces()));
    settings
        .warnings()
        .forEach(text -> findings.add(Finding.warn("settings", text, "Remove that value.")));
    if (!settings.placement().oneMachine() && !settings.isSet(Variable.TOKEN)) {
      findings.add(
          Finding.warn(
              "secret", "none", "Set DL4J_DIST_TOKEN to the same random text on all ranks."));
    }
    return findings;
  }

  Finding backend() {
    try {
      return Finding.ok("collectives", Backend.named(settings.get(Variable.BACKEND)).name());
    } catch (IllegalArgumentException e) {
      return Finding.fail("collectives", "unknown backend", String.valueOf(e.getMessage()));
    }
  }

  private Finding cores() {
    return Host.pinnedCore()
        .map(
            core ->
                Finding.warn(
                    "cores",
                    "pinned to core " + core + " alone",
                    "Pass --bind-to none to mpirun, or --cpus-per-task to srun."))
        .orElseGet(
            () -> Finding.ok("cores", Runtime.getRuntime().availableProcessors() + " usable"));
  }

  Finding driver() {
    Optional<String> version = find("proc/driver/nvidia/version", "\\s(\\d{3,4}\\.[\\d.]+)");
    if (version.isPresent()) {
      String text = "NVIDIA " + version.get();
      return Integer.parseInt(version.get().split("\\.")[0]) >= OLDEST_DRIVER
          ? Finding.ok("GPU driver", text)
          : Finding.warn(
              "GPU driver", text, "CUDA 12 needs driver " + OLDEST_DRIVER + " or later.");
    }
    boolean card =
        names("sys/bus/pci/devices").stream()
            .map(device -> "sys/bus/pci/devices/" + device)
            .anyMatch(
                device ->
                    find(device + "/vendor", "(0x10de)").isPresent()
                        && find(device + "/class", "(0x03)").isPresent());
    return card
        ? Finding.warn(
            "GPU driver",
            "an NVIDIA GPU has no driver",
            "Install NVIDIA's driver; in a container, pass --gpus all.")
        : Finding.ok("GPU driver", "no NVIDIA GPU");
  }

  Finding sharedMemory() {
    Path directory = settings.get(Variable.SHM_DIR);
    String remedy =
        "Ranks of this node fall back to TCP. Enlarge it, as with docker's --shm-size=1g.";
    try {
      long free = Files.getFileStore(directory).getUsableSpace();
      String text = directory + " has " + (free >> 20) + " MiB free";
      if (!Files.isWritable(directory)) {
        return Finding.warn("shared memory", directory + " is read-only", "Make it writable.");
      }
      return free >= ENOUGH_SHARED_MEMORY
          ? Finding.ok("shared memory", text)
          : Finding.warn("shared memory", text, remedy);
    } catch (IOException e) {
      return Finding.warn(
          "shared memory",
          directory + " is missing, so ranks of this node use TCP",
          "On Linux, mount a tmpfs there or set DL4J_DIST_SHM_DIR.");
    }
  }

  Finding lockedMemory() {
    List<String> adapters = names("sys/class/infiniband");
    Optional<Long> limit =
        find("proc/self/limits", "Max locked memory\\s+(\\d{1,18})").map(Long::valueOf);
    String text =
        limit.map(bytes -> (bytes >> 10) + " KiB").orElse("no limit")
            + (adapters.isEmpty()
                ? "; no RDMA adapter needs it"
                : ", for " + String.join(", ", adapters));
    return adapters.isEmpty() || limit.orElse(Long.MAX_VALUE) >= ENOUGH_LOCKED_MEMORY
        ? Finding.ok("locked memory", text)
        : Finding.warn(
            "locked memory",
            text,
            "Run ulimit -l unlimited, set memlock in /etc/security/limits.conf, or pass docker"
                + " --ulimit memlock=-1.");
  }

  Finding interfaces() {
    try {
      List<Interfaces.Nic> nics = Interfaces.allowed(settings);
      Interfaces.Nic best = nics.get(0);
      String text = String.join(", ", nics.stream().map(Object::toString).toList());
      return best.address().isLoopbackAddress() || best.isBridge()
          ? Finding.warn(
              "interfaces",
              text,
              "None of these reaches another host; jobs on this one alone are fine.")
          : Finding.ok("interfaces", text);
    } catch (IOException | DistributedException e) {
      return Finding.fail(
          "interfaces", String.valueOf(e.getMessage()), "Correct or unset NCCL_SOCKET_IFNAME.");
    }
  }

  /** The first group of a pattern in a file, which many systems do not have. */
  private Optional<String> find(String file, String pattern) {
    try {
      Matcher match = Pattern.compile(pattern).matcher(Files.readString(root.resolve(file)));
      return match.find() ? Optional.of(match.group(1)) : Optional.empty();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  private List<String> names(String directory) {
    try (Stream<Path> entries = Files.list(root.resolve(directory))) {
      return entries.map(entry -> String.valueOf(entry.getFileName())).sorted().toList();
    } catch (IOException e) {
      return List.of();
    }
  }
}
