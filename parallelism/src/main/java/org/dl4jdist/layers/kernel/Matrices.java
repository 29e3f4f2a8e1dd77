package org.dl4jdist.layers.kernel;

import java.util.Locale;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.math.Matrix;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Row-major matrices, and their products. */
public final class Matrices {
  private Matrices() {}

  /** Returns a copy in the current workspace, in which a sequence's features stay adjacent. */
  public static INDArray copy(INDArray array) {
    return array.rank() == 3 && array.stride(1) == 1
        ? array.permute(0, 2, 1).dup('c').permute(0, 2, 1)
        : array.dup('c');
  }

  static INDArray uninitialized(DataType type, long rows, long columns) {
    return Nd4j.createUninitialized(type, new long[] {rows, columns}, 'c');
  }

  static INDArray like(INDArray matrix) {
    return uninitialized(matrix.dataType(), matrix.rows(), matrix.columns());
  }

  /** Returns a matrix with no gaps in row-major order: the same one, if it is so already. */
  static INDArray packed(INDArray matrix) {
    boolean packed =
        matrix.ordering() == 'c' && matrix.stride(1) == 1 && matrix.stride(0) == matrix.columns();
    return packed ? matrix : matrix.dup('c');
  }

  /**
   * Returns the same elements, in row-major order, in another shape. Once ND4J's own {@code
   * reshape} has been called often, the JIT compiler spends seconds of a rank's core on it.
   */
  static INDArray reshape(INDArray array, long... shape) {
    long[] strides = new long[shape.length];
    long length = 1;
    for (int axis = shape.length - 1; axis >= 0; axis--) {
      strides[axis] = length;
      length *= shape[axis];
    }
    return length == array.length() && ArrayLayout.isRowMajor(array)
        ? Nd4j.create(array.data(), shape, strides, array.offset(), 'c')
        : array.reshape('c', shape);
  }

  static INDArray product(INDArray left, Matrix right) {
    INDArray result = uninitialized(left.dataType(), left.rows(), right.columns());
    Matrix.of(result).setProduct(1, Matrix.of(left), right, 0);
    return result;
  }

  /** Returns a view of some rows and columns. */
  public static INDArray block(INDArray matrix, long row, long rows, long column, long columns) {
    return Matrix.of(matrix).block(row, rows, column, columns).view();
  }

  static INDArray columns(INDArray matrix, Range range) {
    return block(matrix, 0, matrix.rows(), range.from(), range.length());
  }

  /** Returns a column of indices as numbers, having checked that they are below {@code limit}. */
  static int[] indices(INDArray column, long limit, String what, Context context) {
    double[] values = column.castTo(DataType.DOUBLE).dup('c').data().asDouble();
    int[] indices = new int[column.rows()];
    INDArray mask = context.mask();
    for (int row = 0; row < indices.length; row++) {
      double value = values[row];
      if (value >= 0 && value < limit) {
        indices[row] = (int) value;
      } else if (mask == null || mask.getDouble(row, 0) != 0) {
        throw context.refuse(
            "got the %s %s in example %d; it takes 0 to %d"
                .formatted(
                    what,
                    String.format(Locale.ROOT, "%.0f", value),
                    row / context.steps(),
                    limit - 1));
      }
    }
    return indices;
  }
}
