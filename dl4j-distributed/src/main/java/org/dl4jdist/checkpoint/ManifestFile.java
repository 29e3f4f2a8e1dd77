package org.dl4jdist.checkpoint;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.dl4jdist.parallel.shard.Box;

/** Writes a manifest with its checksum, and reads one only if it is whole and makes sense. */
final class ManifestFile {
  static final String NAME = "manifest.json";
  static final String CHECKSUM_NAME = "manifest.sha256";

  /** Enough for several terabytes of tensors. Jackson itself refuses nesting deeper than 1000. */
  private static final int MAX_BYTES = 256 << 20;

  private static final Pattern DATA_FILE = Pattern.compile("rank-\\d{1,9}\\.safetensors");

  static final ObjectMapper JSON =
      JsonMapper.builder()
          .enable(DeserializationFeature.FAIL_ON_MISSING_CREATOR_PROPERTIES)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          // A later release may add fields to a format without changing its number.
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .defaultSetterInfo(JsonSetter.Value.construct(Nulls.FAIL, Nulls.FAIL))
          .build();

  private ManifestFile() {}

  static String dataFileName(int rank) {
    return String.format(Locale.ROOT, "rank-%05d.safetensors", rank);
  }

  static void write(Manifest manifest, Path folder, Disk disk) throws IOException {
    requireEveryElementOnce(manifest);
    byte[] bytes = JSON.writerWithDefaultPrettyPrinter().writeValueAsBytes(manifest);
    disk.write(
        folder.resolve(CHECKSUM_NAME), (sha256(bytes) + "  " + NAME + "\n").getBytes(ISO_8859_1));
    disk.write(folder.resolve(NAME), bytes);
  }

  static Manifest read(Path folder) throws IOException {
    Path file = folder.resolve(NAME);
    byte[] bytes = bytesOf(file);
    Manifest manifest;
    try {
      // The version comes first: a newer format may keep its checksums another way.
      JsonNode tree = JSON.readTree(bytes);
      int format = tree.path("format").asInt();
      if (format > Manifest.FORMAT) {
        throw new IOException(
            String.format(
                "%s has checkpoint format %d, which is newer than format %d of this release."
                    + " Upgrade dl4j-distributed to open it.",
                file, format, Manifest.FORMAT));
      }
      require(format > 0, "it has no format number");
      manifest = JSON.treeToValue(tree, Manifest.class);
      validate(manifest);
    } catch (JacksonException e) {
      throw damaged(file, e.getOriginalMessage(), e);
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw damaged(file, String.valueOf(e.getMessage()), e);
    }
    Path sumFile = folder.resolve(CHECKSUM_NAME);
    if (!new String(bytesOf(sumFile), ISO_8859_1).strip().equals(sha256(bytes) + "  " + NAME)) {
      throw new IOException(file + " does not match " + sumFile + ": one of them was altered.");
    }
    return manifest;
  }

  private static IOException damaged(Path file, String why, Exception cause) {
    return new IOException(file + " is damaged: " + why + ".", cause);
  }

  private static byte[] bytesOf(Path file) throws IOException {
    if (!Files.isRegularFile(file)) {
      throw new IOException(file + " is missing.");
    }
    if (Files.size(file) > MAX_BYTES) {
      throw new IOException(file + " is larger than the limit of " + (MAX_BYTES >> 20) + " MiB.");
    }
    try (InputStream in = Files.newInputStream(file)) {
      return in.readNBytes(MAX_BYTES);
    }
  }

  private static void validate(Manifest manifest) {
    Map<String, Manifest.Entry> entries = new HashMap<>();
    for (Manifest.Entry entry : manifest.parameters()) {
      require(entries.put(entry.name(), entry) == null, "it lists " + entry.name() + " twice");
      require(
          entry.type().isNumerical() && entry.stateSlots() >= 0 && "cf".indexOf(entry.order()) >= 0,
          "it describes " + entry.name() + " wrongly");
    }
    for (Manifest.DataFile file : manifest.files()) {
      require(
          DATA_FILE.matcher(file.name()).matches(),
          "it names \"" + file.name() + "\", but may only name rank files in its own folder");
      require(BlockSums.fits(file.crc32c(), file.bytes()), "wrong checksums for " + file.name());
      for (Manifest.Piece piece : file.pieces()) {
        Manifest.Entry entry = entries.get(piece.parameter());
        Box box = piece.box();
        if (entry == null || !entry.bounds().contains(box)) {
          throw new IllegalArgumentException(piece.parameter() + box + " is not in the model");
        }
        long bytes =
            Math.multiplyExact(box.length(), (1L + entry.stateSlots()) * entry.type().width());
        require(
            piece.start() >= 0 && piece.start() <= file.bytes() - bytes,
            piece.parameter() + box + " lies outside " + file.name());
      }
    }
    requireEveryElementOnce(manifest);
  }

  private static void requireEveryElementOnce(Manifest manifest) {
    Map<String, Long> stored = new HashMap<>();
    manifest.files().stream()
        .map(Manifest.DataFile::pieces)
        .flatMap(List::stream)
        .forEach(piece -> stored.merge(piece.parameter(), piece.box().length(), Math::addExact));
    for (Manifest.Entry entry : manifest.parameters()) {
      long count = stored.getOrDefault(entry.name(), 0L);
      require(
          count == entry.bounds().length(), "the files hold " + count + " elements of " + entry);
    }
  }

  private static void require(boolean condition, String problem) {
    if (!condition) {
      throw new IllegalArgumentException(problem);
    }
  }

  private static String sha256(byte[] bytes) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every Java platform has SHA-256", e);
    }
  }
}
