package org.dl4jdist.checkpoint;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.shard.Holding;

/** The collective that saves: all ranks write into a scratch folder, and rank 0 commits it. */
record CheckpointWriter(Ranks ranks, Disk disk) {

  /** What one rank could write: its holdings' shards, and the lengths of the primary ones. */
  record Offer(Set<String> held, Map<String, Long> primary) {}

  /**
   * The holdings that this rank is to write. Of the ranks that have a copy of a primary holding,
   * the one with the least to write so far takes it, so replicas share the work. Collective.
   */
  List<Holding> share(List<Holding> holdings) throws IOException {
    Map<String, Holding> held = new HashMap<>();
    Map<String, Long> primary = new LinkedHashMap<>();
    for (Holding holding : holdings) {
      held.put(holding.shard().toString(), holding);
      if (holding.primary() && holding.shard().length() > 0) {
        primary.put(holding.shard().toString(), holding.shard().length());
      }
    }
    List<Set<String>> offers = new ArrayList<>();
    Map<String, Long> all = new LinkedHashMap<>();
    Offer own = new Offer(held.keySet(), primary);
    for (String json : ranks.onEach(() -> ManifestFile.JSON.writeValueAsString(own))) {
      Offer offer = ManifestFile.JSON.readValue(json, Offer.class);
      offers.add(offer.held());
      all.putAll(offer.primary());
    }
    List<Holding> share = new ArrayList<>();
    long[] loads = new long[offers.size()];
    all.forEach(
        (shard, length) -> {
          int writer =
              IntStream.range(0, loads.length)
                  .filter(rank -> offers.get(rank).contains(shard))
                  .reduce((best, rank) -> loads[rank] < loads[best] ? rank : best)
                  .orElseThrow();
          loads[writer] += length;
          if (writer == ranks.rank()) {
            share.add(Objects.requireNonNull(held.get(shard)));
          }
        });
    return share;
  }

  /**
   * Adds a checkpoint under {@code root}, and returns its folder. Collective.
   *
   * @param share this rank's {@link #share}, or a copy of it
   */
  Path save(
      Path root, int keep, Manifest.Run run, List<Manifest.Entry> parameters, List<Holding> share)
      throws IOException {
    CheckpointFolder folder = new CheckpointFolder(root, disk);
    Path scratch = root.resolve(ranks.onFirst(() -> CheckpointFolder.nameOf(folder.begin())));
    try {
      List<String> written = ranks.onEach(() -> write(scratch, root, share));
      return root.resolve(
          ranks.onFirst(
              () -> {
                List<Manifest.DataFile> files = new ArrayList<>();
                for (String json : written) {
                  if (!json.isEmpty()) {
                    files.add(ManifestFile.JSON.readValue(json, Manifest.DataFile.class));
                  }
                }
                ManifestFile.write(
                    new Manifest(Manifest.FORMAT, run, parameters, files), scratch, disk);
                Path saved = folder.commit(scratch, run.iteration());
                folder.keepLast(keep);
                return CheckpointFolder.nameOf(saved);
              }));
    } catch (IOException e) {
      // All ranks have stopped writing. If the disk is full, this gives the space back.
      if (ranks.rank() == 0 && Files.exists(scratch)) {
        try {
          disk.deleteTree(scratch);
        } catch (IOException leftForTheNextSave) {
          e.addSuppressed(leftForTheNextSave);
        }
      }
      throw e;
    }
  }

  private String write(Path scratch, Path root, List<Holding> share) throws IOException {
    if (!Files.isDirectory(scratch)) {
      throw new IOException(
          "The ranks do not share the folder "
              + root
              + ": what rank 0 has just created there is not visible. Give every rank the same"
              + " path on a shared file system.");
    }
    return share.isEmpty()
        ? ""
        : ManifestFile.JSON.writeValueAsString(RankFile.write(scratch, ranks.rank(), share, disk));
  }
}
