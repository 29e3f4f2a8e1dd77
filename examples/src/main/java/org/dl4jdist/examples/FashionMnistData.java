package org.dl4jdist.examples;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Reads Fashion-MNIST's IDX files, gzipped or not: from a directory, or, if that is null, the
 * sample in this jar (see fashion-mnist/NOTICE.txt). Pixels are scaled to 0..1 and labels are
 * one-hot.
 */
public final class FashionMnistData {
  /** The pixels in an image. */
  public static final int PIXELS = 28 * 28;

  /** The kinds of clothing. */
  public static final int CLASSES = 10;

  private static final int MAX_EXAMPLES = 2_000_000;
  private static final int UNSIGNED_BYTES = 0x800;

  private FashionMnistData() {}

  /** Returns the training set in batches: 60,000 examples, or the sample's 6,000. */
  public static List<DataSet> train(@Nullable Path directory, int batch) throws IOException {
    return batches(directory, "train", batch);
  }

  /** Returns the test set in batches: 10,000 examples, or the sample's 1,000. */
  public static List<DataSet> test(@Nullable Path directory, int batch) throws IOException {
    return batches(directory, "t10k", batch);
  }

  private static List<DataSet> batches(@Nullable Path directory, String set, int batch)
      throws IOException {
    if (batch < 1) {
      throw new IllegalArgumentException("A batch has at least one example, not " + batch);
    }
    byte[] images = read(directory, set + "-images-idx3-ubyte", 28, 28);
    byte[] labels = read(directory, set + "-labels-idx1-ubyte");
    if (images.length / PIXELS != labels.length) {
      throw new IOException(
          "The %s files in %s have %d images but %d labels"
              .formatted(set, directory, images.length / PIXELS, labels.length));
    }
    List<DataSet> batches = new ArrayList<>();
    for (int first = 0; first < labels.length; first += batch) {
      int count = Math.min(batch, labels.length - first);
      float[] pixels = new float[count * PIXELS];
      for (int i = 0; i < pixels.length; i++) {
        pixels[i] = Byte.toUnsignedInt(images[first * PIXELS + i]) / 255f;
      }
      float[] oneHot = new float[count * CLASSES];
      for (int i = 0; i < count; i++) {
        int label = Byte.toUnsignedInt(labels[first + i]);
        if (label >= CLASSES) {
          throw new IOException("The " + set + " labels in " + directory + " include " + label);
        }
        oneHot[i * CLASSES + label] = 1;
      }
      batches.add(
          new DataSet(
              Nd4j.createFromArray(pixels).reshape(count, PIXELS),
              Nd4j.createFromArray(oneHot).reshape(count, CLASSES)));
    }
    return batches;
  }

  /** Returns the values in a file whose examples have the given shape. */
  private static byte[] read(@Nullable Path directory, String name, int... shape)
      throws IOException {
    boolean gzipped = directory == null || !Files.exists(directory.resolve(name));
    String file = gzipped ? name + ".gz" : name;
    String where = directory == null ? file : directory.resolve(file).toString();
    try (InputStream raw = open(directory, file);
        var in = new DataInputStream(gzipped ? new GZIPInputStream(raw, 1 << 16) : raw)) {
      boolean fits = in.readInt() == UNSIGNED_BYTES + 1 + shape.length;
      int length = in.readInt();
      fits &= length > 0 && length <= MAX_EXAMPLES;
      for (int side : shape) {
        fits &= in.readInt() == side;
        length *= side;
      }
      if (!fits) {
        throw new IOException(
            where + " is not in Fashion-MNIST's format, with 1 to " + MAX_EXAMPLES + " examples");
      }
      byte[] values = in.readNBytes(length);
      // Reading to the end also checks gzip's checksum.
      if (values.length < length || in.read() >= 0) {
        throw new EOFException();
      }
      return values;
    } catch (EOFException | ZipException e) {
      throw new IOException(where + " is truncated or damaged; copy or download it again");
    }
  }

  private static InputStream open(@Nullable Path directory, String file) throws IOException {
    if (directory == null) {
      return Objects.requireNonNull(
          FashionMnistData.class.getResourceAsStream("fashion-mnist/" + file));
    }
    if (!Files.exists(directory.resolve(file))) {
      throw new FileNotFoundException(
          directory.resolve(file)
              + " is missing. Debian's dataset-fashion-mnist puts the four files in"
              + " /usr/share/datasets/fashion-mnist");
    }
    return Files.newInputStream(directory.resolve(file));
  }
}
