package org.dl4jdist.parallel.network;

import java.util.Arrays;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.parallel.network.Reshuffle.Pattern;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * The cells that one example passes through in a {@link Reshuffle}. There is one for each element
 * type, because converting an element costs more than moving it.
 */
interface Image {
  /** Returns an image in FLOAT or DOUBLE, that moves up to {@code chunk} elements at once. */
  static Image of(DataType type, int cells, int chunk) {
    return type == DataType.FLOAT
        ? new OfFloats(new float[cells], new float[chunk])
        : new OfDoubles(new double[cells], new double[chunk]);
  }

  void clear();

  /** Reads all cells from host memory. */
  void load(long address);

  /** Writes all cells to host memory. */
  void store(long address);

  /** Adds some rows of a pattern's matrix, which start at the address, to their cells. */
  void add(long address, Pattern pattern, int firstRow, int endRow);

  /** Sets some rows of a pattern's matrix, which start at the address, from their cells. */
  void pick(long address, Pattern pattern, int firstRow, int endRow);

  /** An image of floats. */
  record OfFloats(float[] cells, float[] chunk) implements Image {
    @Override
    public void clear() {
      Arrays.fill(cells, 0);
    }

    @Override
    public void load(long address) {
      Memory.read(address, cells, cells.length);
    }

    @Override
    public void store(long address) {
      Memory.write(address, cells, cells.length);
    }

    @Override
    public void add(long address, Pattern pattern, int firstRow, int endRow) {
      int[] columns = pattern.columns();
      Memory.read(address, chunk, (endRow - firstRow) * columns.length);
      for (int row = firstRow, at = 0; row < endRow; row++, at += columns.length) {
        int base = pattern.rows()[row];
        for (int column = 0; column < columns.length; column++) {
          cells[base + columns[column]] += chunk[at + column];
        }
      }
    }

    @Override
    public void pick(long address, Pattern pattern, int firstRow, int endRow) {
      int[] columns = pattern.columns();
      for (int row = firstRow, at = 0; row < endRow; row++, at += columns.length) {
        int base = pattern.rows()[row];
        for (int column = 0; column < columns.length; column++) {
          chunk[at + column] = cells[base + columns[column]];
        }
      }
      Memory.write(address, chunk, (endRow - firstRow) * columns.length);
    }
  }

  /** An image of doubles. */
  record OfDoubles(double[] cells, double[] chunk) implements Image {
    @Override
    public void clear() {
      Arrays.fill(cells, 0);
    }

    @Override
    public void load(long address) {
      Memory.read(address, cells, cells.length);
    }

    @Override
    public void store(long address) {
      Memory.write(address, cells, cells.length);
    }

    @Override
    public void add(long address, Pattern pattern, int firstRow, int endRow) {
      int[] columns = pattern.columns();
      Memory.read(address, chunk, (endRow - firstRow) * columns.length);
      for (int row = firstRow, at = 0; row < endRow; row++, at += columns.length) {
        int base = pattern.rows()[row];
        for (int column = 0; column < columns.length; column++) {
          cells[base + columns[column]] += chunk[at + column];
        }
      }
    }

    @Override
    public void pick(long address, Pattern pattern, int firstRow, int endRow) {
      int[] columns = pattern.columns();
      for (int row = firstRow, at = 0; row < endRow; row++, at += columns.length) {
        int base = pattern.rows()[row];
        for (int column = 0; column < columns.length; column++) {
          chunk[at + column] = cells[base + columns[column]];
        }
      }
      Memory.write(address, chunk, (endRow - firstRow) * columns.length);
    }
  }
}
