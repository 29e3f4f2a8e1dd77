package org.dl4jdist.layers.kernel;

import java.util.Locale;
import org.nd4j.linalg.api.blas.params.MMulTranspose;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.reduce.Mmul;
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

  /** Sets {@code result} to {@code alpha left right + beta result}. Any of them may be a block. */
  static INDArray multiply(
      double alpha, INDArray left, INDArray right, double beta, INDArray result) {
    Nd4j.exec(new Mmul(left, right, result, alpha, beta, MMulTranspose.allFalse()));
    return result;
  }

  static INDArray product(INDArray left, INDArray right) {
    return multiply(
        1, left, right, 0, uninitialized(left.dataType(), left.rows(), right.columns()));
  }

  /** Returns a column with the sum of each row, times a factor. */
  static INDArray rowSums(INDArray matrix, double factor) {
    return product(matrix, uninitialized(matrix.dataType(), matrix.columns(), 1).assign(factor));
  }

  /** Returns a view. ND4J's own {@code get} returns an empty array for some views of views. */
  public static INDArray block(INDArray matrix, long row, long rows, long column, long columns) {
    long[] strides = matrix.stride();
    long offset = matrix.offset() + row * strides[0] + column * strides[1];
    return Nd4j.create(
        matrix.data(), new long[] {rows, columns}, strides, offset, matrix.ordering());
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
