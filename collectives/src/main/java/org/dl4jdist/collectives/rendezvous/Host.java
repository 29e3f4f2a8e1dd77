package org.dl4jdist.collectives.rendezvous;

import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;

/** Facts about the machine that this process runs on. */
public final class Host {
  private Host() {}

  /** Returns the host's name; on Linux without asking DNS, which may not know it. */
  public static String name() {
    return read(() -> Files.readString(Path.of("/proc/sys/kernel/hostname")))
        .orElseGet(Host::resolvedName);
  }

  /**
   * Returns text that is equal for two processes only if they are on one node. Containers share the
   * kernel's boot id, so the network namespace and the file system behind /dev/shm count too.
   */
  public static String identity() {
    return String.join(
        " ",
        name(),
        read(() -> Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))).orElse(""),
        read(() -> Files.readSymbolicLink(Path.of("/proc/self/ns/net"))).orElse(""),
        read(() -> Files.getAttribute(Path.of("/dev/shm"), "unix:dev")).orElse(""));
  }

  /**
   * Returns the one core that this process may run on, if the machine has others that it may not.
   */
  public static Optional<String> pinnedCore() {
    String online =
        read(() -> Files.readString(Path.of("/sys/devices/system/cpu/online"))).orElse("");
    String field = "Cpus_allowed_list:";
    return read(() -> Files.readString(Path.of("/proc/self/status"))).stream()
        .flatMap(String::lines)
        .filter(line -> line.startsWith(field))
        .map(line -> line.substring(field.length()).strip())
        .filter(cores -> cores.matches("\\d+") && !online.isEmpty() && !cores.equals(online))
        .findFirst();
  }

  /**
   * Returns a temporary directory that only this user can enter, creating it if need be.
   *
   * @throws IOException if it exists and belongs to someone else, or is open to others
   */
  public static Path privateDirectory() throws IOException {
    String user = System.getProperty("user.name", "").replaceAll("[^\\w.-]", "_");
    Path directory = Path.of(System.getProperty("java.io.tmpdir", "."), "dl4j-dist-jobs-" + user);
    if (!directory.getFileSystem().supportedFileAttributeViews().contains("posix")) {
      return Files.createDirectories(directory);
    }
    var ownerOnly = PosixFilePermissions.fromString("rwx------");
    Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(ownerOnly));
    var found =
        Files.readAttributes(directory, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    // Containers often run as a user that has no name, so a new file tells who we are.
    Path probe = Files.createTempFile(directory, "owner", null);
    boolean ours = Files.getOwner(probe).equals(found.owner());
    Files.delete(probe);
    if (!ours || !found.isDirectory() || !found.permissions().equals(ownerOnly)) {
      throw new IOException(directory + " is not private to this user; remove it");
    }
    return directory;
  }

  private static String resolvedName() {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      return "localhost";
    }
  }

  private interface Fact {
    Object read() throws IOException;
  }

  /** Other systems than Linux have none of these files. */
  private static Optional<String> read(Fact fact) {
    try {
      return Optional.of(fact.read().toString().strip());
    } catch (IOException | UnsupportedOperationException e) {
      return Optional.empty();
    }
  }
}
