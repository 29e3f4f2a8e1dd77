package org.dl4jdist.math;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.impl.transforms.custom.SoftMax;
import org.nd4j.linalg.factory.Nd4j;

/** Operations on each row of a matrix. */
public final class RowWise {
  private RowWise() {}

  /** Returns a column with the sum of each row, times a factor. */
  public static INDArray sums(INDArray matrix, double factor) {
    return dots(matrix, column(matrix, matrix.size(1)).assign(factor));
  }

  /** Returns a column with the product of each row and a column. */
  static INDArray dots(INDArray matrix, INDArray column) {
    INDArray result = column(matrix, matrix.size(0));
    Matrix.of(result).setProduct(1, Matrix.of(matrix), Matrix.of(column), 0);
    return result;
  }

  private static INDArray column(INDArray like, long rows) {
    return Nd4j.createUninitialized(like.dataType(), new long[] {rows, 1}, 'c');
  }

  /** Adds a vector to each row. */
  public static void add(INDArray matrix, INDArray vector) {
    if (!Sweep.takesRows(matrix)) {
      matrix.addiRowVector(vector.reshape(1, vector.length()));
      return;
    }
    int width = matrix.columns();
    float[] terms = Sweep.repeated(vector, width);
    Sweep.run(
        width,
        List.of(matrix),
        List.of(matrix),
        (tiles, count) -> Floats.add(tiles[0], terms, count));
  }

  /** Replaces each row with its softmax. */
  public static void softmax(INDArray matrix) {
    if (!Sweep.takesRows(matrix)) {
      Nd4j.exec((CustomOp) new SoftMax(matrix, matrix, 1));
      return;
    }
    int width = matrix.columns();
    float[] scratch = Sweep.tile(width);
    Sweep.run(
        width,
        List.of(matrix),
        List.of(matrix),
        (tiles, count) -> {
          float[] values = tiles[0];
          for (int from = 0, to = width; from < count; from = to, to += width) {
            Floats.shiftAndScale(values, from, to, -Floats.max(values, from, to), 1);
          }
          Floats.exp(values, scratch, count);
          for (int from = 0, to = width; from < count; from = to, to += width) {
            Floats.shiftAndScale(values, from, to, 0, 1 / Floats.sum(values, from, to));
          }
        });
  }

  /** Replaces the gradient of a softmax's result with that of its input. */
  public static void softmaxBackward(INDArray gradient, INDArray softmax) {
    if (!Sweep.takesRows(gradient, softmax)) {
      gradient.subiColumnVector(sums(gradient.mul(softmax), 1)).muli(softmax);
      return;
    }
    int width = gradient.columns();
    float[] products = Sweep.tile(width);
    Sweep.run(
        width,
        List.of(gradient, softmax),
        List.of(gradient),
        (tiles, count) -> {
          Floats.multiply(products, tiles[0], tiles[1], count);
          for (int from = 0, to = width; from < count; from = to, to += width) {
            Floats.shiftAndScale(tiles[0], from, to, -Floats.sum(products, from, to), 1);
          }
          Floats.multiply(tiles[0], tiles[0], tiles[1], count);
        });
  }
}
