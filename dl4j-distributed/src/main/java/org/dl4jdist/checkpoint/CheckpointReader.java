package org.dl4jdist.checkpoint;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.parallel.shard.Box;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.Vectors;

/**
 * Reads any shards from one checkpoint, whatever shards were saved. It touches only the blocks that
 * hold them. {@link #verify} changes no memory, so a load can fail before it has begun.
 */
final class CheckpointReader implements Closeable {
  private final Path folder;
  private final Manifest manifest;
  private final List<VerifiedFile> files = new ArrayList<>();
  private final Map<String, List<Stored>> byParameter = new HashMap<>();

  private record Stored(VerifiedFile file, Box box, long start) {}

  /** What to do with a stretch of a file that belongs at some position of a tensor. */
  @FunctionalInterface
  private interface Stretch {
    void accept(VerifiedFile file, long fileStart, ShardData target, long position, int count)
        throws IOException;
  }

  CheckpointReader(Path folder) throws IOException {
    this.folder = folder;
    manifest = ManifestFile.read(folder);
    for (Manifest.DataFile described : manifest.files()) {
      VerifiedFile file = new VerifiedFile(folder, described);
      files.add(file);
      for (Manifest.Piece piece : described.pieces()) {
        byParameter
            .computeIfAbsent(piece.parameter(), name -> new ArrayList<>())
            .add(new Stored(file, piece.box(), piece.start()));
      }
    }
  }

  Manifest manifest() {
    return manifest;
  }

  /** Names the first parameter in which the checkpoint differs from the model, if one does. */
  void requireSame(List<Parameter> model) throws IOException {
    List<Manifest.Entry> saved = manifest.parameters();
    for (int i = 0; i < Math.max(saved.size(), model.size()); i++) {
      Manifest.Entry theirs = i < saved.size() ? saved.get(i) : null;
      Manifest.Entry ours = i < model.size() ? Manifest.Entry.of(model.get(i)) : null;
      if (theirs == null || ours == null || !theirs.matches(ours)) {
        throw new IOException(
            String.format(
                "%s is a checkpoint of another model: it has %s where this model has %s. Wrap the"
                    + " network that was saved, or export the checkpoint to take its weights.",
                folder,
                theirs == null ? "nothing more" : theirs,
                ours == null ? "nothing more" : ours));
      }
    }
  }

  /** Checks every block that {@link #read} would read for these holdings. */
  void verify(List<Holding> holdings) throws IOException {
    for (Holding holding : holdings) {
      forEachStretch(
          holding,
          (file, start, target, position, count) ->
              file.verify(start, (long) count * target.vector().dataType().width()));
    }
  }

  /** Fills the holdings' values, and as many slots of state as they have. */
  void read(List<Holding> holdings) throws IOException {
    for (Holding holding : holdings) {
      // On a GPU a holding may be part of a larger array, whose rest must be current on the host.
      holding.tensors().forEach(tensor -> Vectors.toHost(tensor.vector()));
      forEachStretch(
          holding,
          (file, start, target, position, count) ->
              file.read(start, Vectors.window(target.vector(), position, count)));
      holding.tensors().forEach(tensor -> Vectors.changedOnHost(tensor.vector()));
    }
    Reference.reachabilityFence(holdings);
  }

  /** How many bytes have been verified: all that this reader has needed. */
  long bytesVerified() {
    return files.stream().mapToLong(VerifiedFile::bytesVerified).sum();
  }

  private void forEachStretch(Holding holding, Stretch stretch) throws IOException {
    long width = holding.parameter().type().width();
    List<ShardData> tensors = holding.tensors();
    try {
      for (Stored stored : byParameter.getOrDefault(holding.shard().name(), List.of())) {
        Shard saved = new Shard(holding.parameter(), List.of(stored.box()));
        for (int i = 0; i < tensors.size(); i++) {
          ShardData target = tensors.get(i);
          long start = stored.start() + i * stored.box().length() * width;
          saved.forEachRun(
              holding.shard(),
              (from, to, length) -> {
                try {
                  for (long at = 0; at < length; at += Vectors.WINDOW) {
                    int count = (int) Math.min(Vectors.WINDOW, length - at);
                    stretch.accept(
                        stored.file(), start + (from + at) * width, target, to + at, count);
                  }
                } catch (IOException e) {
                  throw new UncheckedIOException(e);
                }
              });
        }
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  @Override
  public void close() throws IOException {
    for (VerifiedFile file : files) {
      file.close();
    }
  }
}
