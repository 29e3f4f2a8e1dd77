package org.dl4jdist.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.parallel.network.Network;

/**
 * Internal: reads a network's configuration, and none of its weights. It may change in any release.
 */
public final class ModelFile {
  /** A layer takes about 2 KiB. */
  private static final int MAX_BYTES = 64 << 20;

  private static final byte[] ZIP = {'P', 'K'};

  private ModelFile() {}

  /**
   * Returns an uninitialised network.
   *
   * @param path a {@code ModelSerializer} file, the JSON of a configuration, or a checkpoint
   */
  public static Network<?> read(Path path) throws IOException {
    if (Files.isDirectory(path)) {
      return parse(ManifestFile.read(CheckpointFolder.require(path)).run().configuration(), path);
    }
    byte[] bytes;
    try (InputStream in = Files.newInputStream(path)) {
      bytes = in.readNBytes(ZIP.length);
    }
    try (InputStream in = Files.newInputStream(path)) {
      bytes = Arrays.equals(bytes, ZIP) ? fromZip(path) : limited(in, path);
    }
    return parse(bytes, path);
  }

  private static byte[] fromZip(Path path) throws IOException {
    try (ZipFile zip = new ZipFile(path.toFile())) {
      ZipEntry entry = zip.getEntry(ModelSerializer.CONFIGURATION_JSON);
      if (entry == null) {
        throw notAModel(path, "the archive has no " + ModelSerializer.CONFIGURATION_JSON);
      }
      return limited(zip.getInputStream(entry), path);
    } catch (ZipException e) {
      throw notAModel(path, "the archive is damaged or truncated (" + e.getMessage() + ")");
    }
  }

  private static byte[] limited(InputStream in, Path path) throws IOException {
    byte[] bytes = in.readNBytes(MAX_BYTES + 1);
    if (bytes.length > MAX_BYTES) {
      throw notAModel(path, "its configuration is over the limit of " + (MAX_BYTES >> 20) + " MiB");
    }
    return bytes;
  }

  static Network<?> parse(String json, Path source) throws IOException {
    return parse(json.getBytes(UTF_8), source);
  }

  /** Jackson finds the encoding and limits the depth; DL4J then gets plain text. */
  private static Network<?> parse(byte[] json, Path source) throws IOException {
    JsonNode tree;
    try {
      tree = ManifestFile.JSON.readTree(json);
    } catch (JacksonException e) {
      String line = e.getLocation() == null ? "" : " on line " + e.getLocation().getLineNr();
      throw notAModel(source, "its JSON is wrong" + line + ": " + e.getOriginalMessage());
    }
    boolean sequential = !tree.path("confs").isEmpty();
    if (!sequential && tree.path("vertices").isEmpty()) {
      throw notAModel(source, "it has no layers under \"confs\" or \"vertices\"");
    }
    // DL4J sets the counters of the layers that it has read so far, so the layers must come first.
    ObjectNode ordered = ManifestFile.JSON.createObjectNode();
    ordered.set(sequential ? "confs" : "vertices", tree.get(sequential ? "confs" : "vertices"));
    String text = ordered.setAll((ObjectNode) tree).toString();
    try {
      return sequential
          ? Network.of(new MultiLayerNetwork(MultiLayerConfiguration.fromJson(text)))
          : Network.of(new ComputationGraph(ComputationGraphConfiguration.fromJson(text)));
    } catch (RuntimeException e) {
      Throwable first = e;
      while (first.getCause() != null) {
        first = first.getCause();
      }
      throw new IOException(
          source
              + " has a configuration that cannot be used: "
              + String.valueOf(first.getMessage()).lines().findFirst().orElse("")
              + ". For custom layers, run org.dl4jdist.cli.Main with them on the class path.",
          e);
    }
  }

  private static IOException notAModel(Path path, String why) {
    return new IOException(
        path
            + " is not a DL4J model: "
            + why
            + ". Give a ModelSerializer file, the output of a"
            + " configuration's toJson(), or a checkpoint.");
  }
}
