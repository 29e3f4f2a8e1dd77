package org.dl4jdist.checkpoint;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.optimizer.UpdaterState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.NoOp;

/**
 * Turns a checkpoint into one file, in one process and with no group. A file that is already there
 * is replaced only once the new one is complete.
 */
public final class Export {
  private Export() {}

  @FunctionalInterface
  private interface Writer {
    void writeTo(Path file) throws IOException;
  }

  /**
   * Writes a stock {@code ModelSerializer} file, with updater state, counters and normalizer. The
   * whole model must fit in this process.
   *
   * @param checkpoint a checkpoint's folder, or a folder of them, of which the newest is taken
   */
  public static CheckpointInfo toModelFile(Path checkpoint, Path file) throws IOException {
    Path folder = CheckpointFolder.require(checkpoint);
    try (CheckpointReader reader = new CheckpointReader(folder)) {
      Manifest.Run run = reader.manifest().run();
      if (run.configuration().isEmpty()) {
        throw new IOException(
            folder
                + " holds a "
                + run.model()
                + " with no JSON configuration."
                + " Export its weights with --safetensors.");
      }
      Network<?> empty = ModelFile.parse(run.configuration(), folder.resolve(ManifestFile.NAME));
      reader.requireSame(empty.parameters());
      requireStockSize(empty.parameters());
      Network<?> network = empty.blankCopy();
      reader.read(network.holdings());
      network.setCounters(run.iteration(), run.epoch());
      replace(file, scratch -> network.write(scratch, Normalizers.decode(run.normalizer())));
      return new CheckpointInfo(folder, run);
    }
  }

  private static void requireStockSize(List<Parameter> model) throws IOException {
    long values = model.stream().mapToLong(Parameter::length).sum();
    if (Math.max(values, UpdaterState.flatLength(model)) > Integer.MAX_VALUE) {
      throw new IOException(
          "A stock DL4J network ends at 2^31 parameters or values of updater state, and this one has "
              + values
              + " parameters. Export its weights with --safetensors.");
    }
  }

  /**
   * Writes the weights alone as safetensors: each parameter under its name, in its logical shape
   * and row-major order. One parameter is in memory at a time.
   *
   * @param checkpoint a checkpoint's folder, or a folder of them, of which the newest is taken
   */
  public static CheckpointInfo toSafetensors(Path checkpoint, Path file) throws IOException {
    Path folder = CheckpointFolder.require(checkpoint);
    try (CheckpointReader reader = new CheckpointReader(folder)) {
      List<Manifest.Entry> entries = reader.manifest().parameters();
      Safetensors layout = new Safetensors();
      entries.forEach(entry -> layout.add(entry.name(), entry.type(), entry.bounds().sizes()));
      Disk.Content content =
          sink -> {
            sink.put(layout.header());
            for (Manifest.Entry entry : entries) {
              copyRowMajor(reader, entry, sink);
            }
          };
      replace(file, scratch -> Disk.PLAIN.write(scratch, content));
      return new CheckpointInfo(folder, reader.manifest().run());
    }
  }

  private static void copyRowMajor(CheckpointReader reader, Manifest.Entry entry, Disk.Sink sink)
      throws IOException {
    if (entry.bounds().length() == 0) {
      return;
    }
    UpdateRule stateless = UpdateRule.of(entry.name(), new NoOp());
    Shard shard =
        Shard.whole(
            new Parameter(entry.name(), entry.bounds(), entry.order(), entry.type(), stateless));
    ShardData whole = ShardData.zeros(shard);
    try (INDArray stored = whole.vector()) {
      reader.read(List.of(new Holding(shard, stored, List.of(), true)));
      try (INDArray rowMajor = whole.shaped().dup('c')) {
        Safetensors.put(rowMajor, sink);
      }
    }
  }

  private static void replace(Path file, Writer writer) throws IOException {
    if (Files.isDirectory(file)) {
      throw new IOException(file + " is a folder. Give the name of the file to write.");
    }
    Path scratch = file.toAbsolutePath().resolveSibling(".export-" + UUID.randomUUID());
    Disk.PLAIN.createFolder(scratch.resolveSibling(".").normalize());
    try {
      writer.writeTo(scratch);
      Disk.PLAIN.rename(scratch, file);
    } finally {
      Files.deleteIfExists(scratch);
    }
  }
}
