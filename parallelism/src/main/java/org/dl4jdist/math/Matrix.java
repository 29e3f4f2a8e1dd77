package org.dl4jdist.math;

import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Objects;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.math.Blas.Operand;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.blas.params.MMulTranspose;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.reduce.Mmul;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A block of a two-dimensional array, or the transpose of one, as an operand of products. It is one
 * small object, where each of ND4J's own views and operations allocates native memory and leaves
 * work for the garbage collector.
 */
public final class Matrix {
  private final INDArray array;

  /** The whole array, if BLAS can take it. */
  private final @Nullable Operand direct;

  /** In the array's own coordinates, whether or not this is a transpose. */
  private final Block block;

  private final boolean transposed;

  private record Block(long row, long rows, long column, long columns) {}

  private Matrix(INDArray array, @Nullable Operand direct, Block block, boolean transposed) {
    this.array = array;
    this.direct = direct;
    this.block = block;
    this.transposed = transposed;
  }

  /** Returns the whole of an array of two dimensions. */
  public static Matrix of(INDArray array) {
    long[] shape = array.shape();
    if (shape.length != 2) {
      throw new IllegalArgumentException("The shape " + Arrays.toString(shape) + " is no matrix");
    }
    return new Matrix(array, direct(array), new Block(0, shape[0], 0, shape[1]), false);
  }

  private static @Nullable Operand direct(INDArray array) {
    if (!Sweep.isHostFloat(array) || !Blas.isLoaded()) {
      return null;
    }
    long[] shape = array.shape();
    long[] strides = array.stride();
    for (int axis = 0; axis < 2; axis++) {
      long line = shape[1 - axis];
      long pitch = shape[axis] == 1 ? line : strides[axis];
      boolean adjacent = line == 1 || strides[1 - axis] == 1;
      if (adjacent && line <= pitch && Math.max(pitch, shape[axis]) <= Integer.MAX_VALUE) {
        long address = ArrayLayout.hostAddress(array);
        return new Operand(address, (int) shape[0], (int) shape[1], axis == 0, (int) pitch);
      }
    }
    return null;
  }

  private long rows() {
    return transposed ? block.columns : block.rows;
  }

  /** Returns the number of columns. */
  public long columns() {
    return transposed ? block.rows : block.columns;
  }

  /** Returns this with rows and columns swapped. */
  public Matrix transpose() {
    return new Matrix(array, direct, block, !transposed);
  }

  /** Returns some of the rows and columns. */
  public Matrix block(long row, long rows, long column, long columns) {
    if (transposed) {
      return transpose().block(column, columns, row, rows).transpose();
    }
    Objects.checkFromIndexSize(row, rows, block.rows);
    Objects.checkFromIndexSize(column, columns, block.columns);
    Block inner = new Block(block.row + row, rows, block.column + column, columns);
    return new Matrix(array, direct, inner, false);
  }

  /** Returns ND4J's view of this. Its own {@code get} is empty for some views of views. */
  public INDArray view() {
    return transposed ? stored().transpose() : stored();
  }

  private INDArray stored() {
    if (block.rows == array.size(0) && block.columns == array.size(1)) {
      return array;
    }
    long[] strides = array.stride();
    long offset = array.offset() + block.row * strides[0] + block.column * strides[1];
    long[] shape = {block.rows, block.columns};
    return Nd4j.create(array.data(), shape, strides, offset, array.ordering());
  }

  private @Nullable Operand operand() {
    if (direct == null) {
      return null;
    }
    long pitch = direct.pitch();
    long offset =
        direct.byRows() ? block.row * pitch + block.column : block.column * pitch + block.row;
    return new Operand(
        direct.address() + offset * Float.BYTES,
        (int) rows(),
        (int) columns(),
        direct.byRows() != transposed,
        direct.pitch());
  }

  /** Sets this to {@code alpha left right + beta this}. With a beta of 0 it need hold nothing. */
  public void setProduct(double alpha, Matrix left, Matrix right, double beta) {
    if (left.rows() != rows() || right.columns() != columns() || left.columns() != right.rows()) {
      throw new IllegalArgumentException(left + " times " + right + " cannot be " + this);
    }
    Operand a = left.operand();
    Operand b = right.operand();
    Operand c = operand();
    if (a == null || b == null || c == null) {
      MMulTranspose turns =
          MMulTranspose.builder().transposeA(left.transposed).transposeB(right.transposed).build();
      Nd4j.exec(new Mmul(left.stored(), right.stored(), view(), alpha, beta, turns));
      return;
    }
    Blas.multiply((float) alpha, a, b, (float) beta, c);
    Reference.reachabilityFence(left);
    Reference.reachabilityFence(right);
    Reference.reachabilityFence(this);
  }

  /** Copies a matrix of the same shape into this. */
  public void assign(Matrix source) {
    if (source.rows() != rows() || source.columns() != columns()) {
      throw new IllegalArgumentException(source + " does not fit " + this);
    }
    Operand from = source.operand();
    Operand to = operand();
    if (from == null || to == null || !from.byRows() || !to.byRows()) {
      view().assign(source.view());
      return;
    }
    for (long row = 0; row < to.rows(); row++) {
      Memory.copy(
          from.address() + row * from.pitch() * Float.BYTES,
          to.address() + row * to.pitch() * Float.BYTES,
          columns() * Float.BYTES);
    }
    Reference.reachabilityFence(source);
    Reference.reachabilityFence(this);
  }

  @Override
  public String toString() {
    return "a matrix of " + rows() + " by " + columns();
  }
}
