package org.dl4jdist.parallel.network;

import java.lang.ref.Reference;
import java.util.Arrays;
import org.dl4jdist.group.ArrayLayout;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Moves each example's elements to other places, by way of a small image that stays in cache: they
 * are added into it by one pattern, and read out by another. Padding, cutting into patches and
 * transposing are all such moves, and the move back for gradients is the same with the patterns
 * swapped. It works on host memory, in FLOAT and DOUBLE.
 *
 * @param imageLength cells that {@code in} does not reach are zero
 */
record Reshuffle(Pattern in, Pattern out, int imageLength) {
  private static final int CHUNK = 2048;

  /** A larger image is beyond what {@code Memory} moves at once. */
  private static final int LARGEST_WHOLE = 1 << 26;

  /** A move between an image and some rows of a pattern, which lie at an address. */
  private interface Move {
    void run(long address, Pattern pattern, int firstRow, int endRow);
  }

  /**
   * Element {@code (r, c)} of a row-major matrix is the image's cell {@code rows[r] + columns[c]}.
   */
  record Pattern(int[] rows, int[] columns) {
    long length() {
      return (long) rows.length * columns.length;
    }

    private int rowsInChunk() {
      return Math.max(1, CHUNK / columns.length);
    }

    private int chunk() {
      return rowsInChunk() * columns.length;
    }

    /** Returns whether the matrix is the image itself, cell for cell. */
    private boolean isWhole(int cells) {
      return length() == cells
          && cells <= LARGEST_WHOLE
          && Arrays.equals(rows, grid(rows.length, columns.length))
          && Arrays.equals(columns, grid(columns.length, 1));
    }

    private void inChunks(long address, long width, Move move) {
      for (int row = 0; row < rows.length; row += rowsInChunk()) {
        int end = Math.min(rows.length, row + rowsInChunk());
        move.run(address + width * row * columns.length, this, row, end);
      }
    }
  }

  /**
   * Returns the offsets of a grid's points in row-major order, given each axis's size and stride.
   */
  static int[] grid(int... sizesAndStrides) {
    int[] offsets = {0};
    for (int axis = 0; axis < sizesAndStrides.length; axis += 2) {
      int size = sizesAndStrides[axis];
      int stride = sizesAndStrides[axis + 1];
      int[] outer = offsets;
      offsets = new int[outer.length * size];
      Arrays.setAll(offsets, i -> outer[i / size] + i % size * stride);
    }
    return offsets;
  }

  /** Returns the move that takes this one's gradient back. */
  Reshuffle adjoint() {
    return new Reshuffle(out, in, imageLength);
  }

  /** Returns a new row-major array of the given shape. */
  INDArray apply(INDArray source, long... shape) {
    INDArray rows = ArrayLayout.isRowMajor(source) ? source : source.dup('c');
    INDArray target = Nd4j.createUninitialized(source.dataType(), shape, 'c');
    long examples = target.length() / out.length();
    if (rows.length() != examples * in.length()) {
      throw new IllegalArgumentException(
          "An array of shape %s is not %d examples of %d elements"
              .formatted(Arrays.toString(source.shape()), examples, in.length()));
    }
    Image image = Image.of(source.dataType(), imageLength, Math.max(in.chunk(), out.chunk()));
    long width = source.dataType().width();
    long from = ArrayLayout.hostAddress(rows);
    long to = ArrayLayout.hostAddress(target);
    boolean loadsWhole = in.isWhole(imageLength);
    boolean storesWhole = out.isWhole(imageLength);
    for (long example = 0; example < examples; example++) {
      long input = from + example * in.length() * width;
      long output = to + example * out.length() * width;
      if (loadsWhole) {
        image.load(input);
      } else {
        image.clear();
        in.inChunks(input, width, image::add);
      }
      if (storesWhole) {
        image.store(output);
      } else {
        out.inChunks(output, width, image::pick);
      }
    }
    Reference.reachabilityFence(rows);
    return target;
  }
}
