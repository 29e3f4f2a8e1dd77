package org.dl4jdist.parallel.network;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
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
    Cursor from = new Cursor(rows, in);
    Cursor to = new Cursor(target, out);
    double[] image = new double[imageLength];
    for (long done = 0; done < rows.length(); done += in.length()) {
      Arrays.fill(image, 0);
      for (int row = 0; row < in.rows.length; row += in.rowsInChunk()) {
        int end = Math.min(in.rows.length, row + in.rowsInChunk());
        from.read((end - row) * in.columns.length);
        scatter(from.values, row, end, image);
      }
      for (int row = 0; row < out.rows.length; row += out.rowsInChunk()) {
        int end = Math.min(out.rows.length, row + out.rowsInChunk());
        gather(image, row, end, to.values);
        to.write((end - row) * out.columns.length);
      }
    }
    Reference.reachabilityFence(rows);
    return target;
  }

  private void scatter(double[] values, int firstRow, int endRow, double[] image) {
    int[] columns = in.columns;
    for (int row = firstRow, at = 0; row < endRow; row++, at += columns.length) {
      int base = in.rows[row];
      for (int column = 0; column < columns.length; column++) {
        image[base + columns[column]] += values[at + column];
      }
    }
  }

  private void gather(double[] image, int firstRow, int endRow, double[] values) {
    int[] columns = out.columns;
    for (int row = firstRow, at = 0; row < endRow; row++, at += columns.length) {
      int base = out.rows[row];
      for (int column = 0; column < columns.length; column++) {
        values[at + column] = image[base + columns[column]];
      }
    }
  }

  /** Goes through a contiguous array of any length, a chunk of doubles at a time. */
  private static final class Cursor {
    final double[] values;
    private final float @Nullable [] floats;
    private final Buffer memory;
    private ByteBuffer window = ByteBuffer.allocate(0);
    private long position;

    Cursor(INDArray array, Pattern pattern) {
      values = new double[pattern.rowsInChunk() * pattern.columns.length];
      floats = array.dataType() == DataType.FLOAT ? new float[values.length] : null;
      memory = ArrayLayout.hostBuffer(array);
    }

    void read(int count) {
      ByteBuffer chunk = advance(count);
      if (floats == null) {
        chunk.asDoubleBuffer().get(values, 0, count);
        return;
      }
      chunk.asFloatBuffer().get(floats, 0, count);
      for (int i = 0; i < count; i++) {
        values[i] = floats[i];
      }
    }

    void write(int count) {
      ByteBuffer chunk = advance(count);
      if (floats == null) {
        chunk.asDoubleBuffer().put(values, 0, count);
        return;
      }
      for (int i = 0; i < count; i++) {
        floats[i] = (float) values[i];
      }
      chunk.asFloatBuffer().put(floats, 0, count);
    }

    private ByteBuffer advance(int count) {
      int bytes = count * memory.type().bytes();
      if (window.remaining() < bytes) {
        window = memory.slice(position, Math.min(Vectors.WINDOW, memory.count() - position)).view();
      }
      ByteBuffer chunk = window.slice(window.position(), bytes).order(window.order());
      window.position(window.position() + bytes);
      position += count;
      return chunk;
    }
  }
}
