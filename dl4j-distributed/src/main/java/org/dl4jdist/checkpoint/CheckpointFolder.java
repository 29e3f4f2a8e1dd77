package org.dl4jdist.checkpoint;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;

/**
 * The folder that holds a run's checkpoints, each in a folder of its own. One rank manages it.
 *
 * <p>A checkpoint is written and deleted under a scratch name and changes names by an atomic
 * rename, so one that has its final name is complete. Checkpoints are numbered in the order of
 * saving, which keeps "newest" right when a step is saved twice or a run goes back.
 */
record CheckpointFolder(Path root, Disk disk) {
  private static final Logger LOG = LogManager.getLogger(CheckpointFolder.class);
  private static final Pattern SAVED = Pattern.compile("save-\\d{1,18}-step-\\d+");
  private static final Pattern SCRATCH = Pattern.compile("\\.partial-[0-9a-f-]{36}");

  /** The checkpoint that a path means: itself if it is one, or else the newest one in it. */
  static Optional<Path> resolve(Path path) throws IOException {
    if (Files.exists(path) && !Files.isDirectory(path)) {
      throw new IOException(path + " is a file. Give the folder that checkpoints are saved in.");
    }
    if (isSaved(path) || hasManifest(path)) {
      return Files.exists(path) ? Optional.of(path) : Optional.empty();
    }
    List<Path> saved = new CheckpointFolder(path, Disk.PLAIN).newestFirst();
    for (Path checkpoint : saved) {
      if (hasManifest(checkpoint)) {
        return Optional.of(checkpoint);
      }
      LOG.warn("{} is not a complete checkpoint: it has no {}", checkpoint, ManifestFile.NAME);
    }
    // With nothing better, reading the newest names what it lacks; a run must not start afresh.
    return saved.stream().findFirst();
  }

  /** As {@link #resolve}, where there must be one. */
  static Path require(Path path) throws IOException {
    return resolve(path).orElseThrow(() -> new IOException("There is no checkpoint in " + path));
  }

  /** Clears away what interrupted saves left, and makes a folder for the next one. */
  Path begin() throws IOException {
    disk.createFolder(root);
    for (Path leftover : children(SCRATCH)) {
      disk.deleteTree(leftover);
    }
    Path scratch = scratchName();
    disk.createFolder(scratch);
    return scratch;
  }

  /** Makes a finished scratch folder the newest checkpoint. */
  Path commit(Path scratch, int iteration) throws IOException {
    long number = 1 + newestFirst().stream().mapToLong(CheckpointFolder::number).max().orElse(0);
    Path saved = root.resolve(String.format(Locale.ROOT, "save-%06d-step-%d", number, iteration));
    disk.rename(scratch, saved);
    return saved;
  }

  /** Deletes all but the newest checkpoints. The save has succeeded, so a failure only warns. */
  void keepLast(int count) {
    try {
      List<Path> complete = newestFirst().stream().filter(CheckpointFolder::hasManifest).toList();
      for (Path old : complete.subList(Math.min(count, complete.size()), complete.size())) {
        Path scratch = scratchName();
        disk.rename(old, scratch);
        disk.deleteTree(scratch);
      }
    } catch (IOException e) {
      LOG.warn("Cannot delete an old checkpoint in {}: {}", root, Ranks.describe(e));
    }
  }

  private Path scratchName() {
    return root.resolve(".partial-" + UUID.randomUUID());
  }

  private List<Path> newestFirst() throws IOException {
    return children(SAVED).stream()
        .sorted(Comparator.comparingLong(CheckpointFolder::number).reversed())
        .toList();
  }

  private List<Path> children(Pattern name) throws IOException {
    if (!Files.isDirectory(root)) {
      return List.of();
    }
    try (Stream<Path> children = Files.list(root)) {
      return children.filter(child -> name.matcher(nameOf(child)).matches()).toList();
    }
  }

  private static boolean hasManifest(Path folder) {
    return Files.exists(folder.resolve(ManifestFile.NAME));
  }

  private static boolean isSaved(Path folder) {
    return SAVED.matcher(nameOf(folder)).matches();
  }

  private static long number(Path saved) {
    return Long.parseLong(nameOf(saved).split("-", -1)[1]);
  }

  static String nameOf(Path path) {
    return String.valueOf(path.getFileName());
  }
}
