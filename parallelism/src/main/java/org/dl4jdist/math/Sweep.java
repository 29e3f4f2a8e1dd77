package org.dl4jdist.math;

import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.group.ArrayLayout;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * One pass over FLOAT arrays of one layout in host memory, a tile at a time.
 *
 * <p>The JIT compiler turns a short loop over Java arrays into vector instructions, if all of them
 * have the same index. Tiles stay in the first-level cache, so any number of such loops costs one
 * pass over memory.
 */
final class Sweep {
  private static final int TILE = 1024;

  /** A longer row is left to ND4J: its tiles would crowd the heap, and not stay in any cache. */
  private static final int LONGEST_ROW = 1 << 18;

  /** The work on one tile of each array. */
  @FunctionalInterface
  interface Loops {
    /** Works on the first {@code count} elements, which are whole rows. */
    void run(float[][] tiles, int count);
  }

  private Sweep() {}

  static boolean isHostFloat(INDArray array) {
    return array.dataType() == DataType.FLOAT && ArrayLayout.onHost() && !array.isEmpty();
  }

  /** Returns whether a sweep meets the same element of each array at the same place. */
  static boolean takesElements(INDArray... arrays) {
    boolean byRows = true;
    boolean byColumns = true;
    for (INDArray array : arrays) {
      if (!isHostFloat(array) || !Arrays.equals(array.shape(), arrays[0].shape())) {
        return false;
      }
      byRows &= ArrayLayout.isRowMajor(array);
      byColumns &= array.rank() == 2 && array.stride(0) == 1 && array.stride(1) == array.size(0);
    }
    return byRows || byColumns;
  }

  /** Returns whether, besides, these are matrices whose rows follow one another. */
  static boolean takesRows(INDArray... matrices) {
    return takesElements(matrices)
        && matrices[0].rank() == 2
        && matrices[0].size(1) <= LONGEST_ROW
        && ArrayLayout.isRowMajor(matrices[0]);
  }

  /** Returns an array with no values yet, that a sweep takes together with this one. */
  static INDArray like(INDArray array) {
    char order = ArrayLayout.isRowMajor(array) ? 'c' : 'f';
    return Nd4j.createUninitialized(array.dataType(), array.shape(), order);
  }

  private static int tileLength(int width) {
    return Math.max(1, TILE / width) * width;
  }

  /** Returns a tile of zeros, for rows of some width. */
  static float[] tile(int width) {
    return new float[tileLength(width)];
  }

  /** Returns a tile with a vector in each of its rows. */
  static float[] repeated(INDArray vector, int width) {
    if (vector.length() != width) {
      throw new IllegalArgumentException(vector.length() + " values are no row of " + width);
    }
    boolean direct = isHostFloat(vector) && ArrayLayout.isRowMajor(vector);
    INDArray row = direct ? vector : vector.castTo(DataType.FLOAT).dup('c');
    float[] tile = tile(width);
    Memory.read(ArrayLayout.hostAddress(row), tile, width);
    Reference.reachabilityFence(row);
    for (int at = width; at < tile.length; at += width) {
      System.arraycopy(tile, 0, tile, at, width);
    }
    return tile;
  }

  /**
   * Loads tile {@code i} from input {@code i}, runs the loops, and stores it to output {@code i}.
   *
   * @param width the elements in a row; 1 if rows do not matter
   */
  static void run(int width, List<INDArray> inputs, List<INDArray> outputs, Loops loops) {
    long length = inputs.get(0).length();
    long[] sources = addresses(inputs);
    long[] targets = addresses(outputs);
    int size = tileLength(width);
    float[][] tiles = new float[Math.max(sources.length, targets.length)][size];
    for (long done = 0; done < length; done += size) {
      runTile(
          sources, targets, done * Float.BYTES, tiles, (int) Math.min(size, length - done), loops);
    }
    Reference.reachabilityFence(inputs);
    Reference.reachabilityFence(outputs);
  }

  private static void runTile(
      long[] sources, long[] targets, long offset, float[][] tiles, int count, Loops loops) {
    for (int i = 0; i < sources.length; i++) {
      Memory.read(sources[i] + offset, tiles[i], count);
    }
    loops.run(tiles, count);
    for (int i = 0; i < targets.length; i++) {
      Memory.write(targets[i] + offset, tiles[i], count);
    }
  }

  private static long[] addresses(List<INDArray> arrays) {
    long[] addresses = new long[arrays.size()];
    for (int i = 0; i < addresses.length; i++) {
      addresses[i] = ArrayLayout.hostAddress(arrays.get(i));
    }
    return addresses;
  }
}
