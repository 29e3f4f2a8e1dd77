package org.dl4jdist.math;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Rows that were given a mean of 0 and a variance of 1, then a gain and a shift. */
public abstract class Normalized {
  /** The rows before the gain and the shift. */
  final INDArray normal;

  final INDArray output;
  final int width;

  private Normalized(INDArray normal) {
    this.normal = normal;
    output = Sweep.like(normal);
    width = normal.columns();
  }

  /** Normalises each row of a matrix. The gain and the shift are matrices of one row. */
  public static Normalized of(INDArray input, INDArray gain, INDArray shift, double epsilon) {
    return Sweep.takesRows(input)
        ? new InTiles(input, gain, shift, (float) epsilon)
        : new InOperations(input, gain, shift, epsilon);
  }

  /** Returns the result. */
  public final INDArray output() {
    return output;
  }

  /** Returns the rows before the gain and the shift, until {@link #backward}. */
  public final INDArray normal() {
    return normal;
  }

  /**
   * Returns the input's gradient, once: the output's without its parts along the ones and along the
   * row itself.
   *
   * @param along {@code gradient} times {@link #normal}, which this overwrites
   */
  public abstract INDArray backward(INDArray gradient, INDArray along, INDArray gain);

  private static final class InOperations extends Normalized {
    private final INDArray scale;

    InOperations(INDArray input, INDArray gain, INDArray shift, double epsilon) {
      super(input.dup('c'));
      normal.subiColumnVector(RowWise.sums(input, 1.0 / width));
      INDArray variance = RowWise.sums(normal.mul(normal, output), 1.0 / width);
      scale = Transforms.sqrt(variance.addi(epsilon), false).rdivi(1);
      normal.muliColumnVector(scale);
      output.assign(normal).muliRowVector(gain).addiRowVector(shift);
    }

    @Override
    public INDArray backward(INDArray gradient, INDArray along, INDArray gain) {
      INDArray averaging = gain.div(width).reshape(width, 1);
      normal.muliColumnVector(RowWise.dots(along, averaging));
      INDArray result = along.assign(gradient).muliRowVector(gain).subi(normal);
      return result.subiColumnVector(RowWise.dots(gradient, averaging)).muliColumnVector(scale);
    }
  }

  private static final class InTiles extends Normalized {
    private final float[] scales;

    /** The row that a sweep has come to. */
    private int row;

    InTiles(INDArray input, INDArray gain, INDArray shift, float epsilon) {
      super(Sweep.like(input));
      scales = new float[input.rows()];
      float[] gains = Sweep.repeated(gain, width);
      float[] shifts = Sweep.repeated(shift, width);
      Sweep.run(
          width,
          List.of(input),
          List.of(normal, output),
          (tiles, count) -> {
            normalize(tiles[0], tiles[1], count, epsilon);
            Floats.multiply(tiles[1], tiles[0], gains, count);
            Floats.add(tiles[1], shifts, count);
          });
    }

    private void normalize(float[] values, float[] squares, int count, float epsilon) {
      for (int from = 0, to = width; from < count; from = to, to += width) {
        Floats.shiftAndScale(values, from, to, -Floats.sum(values, from, to) / width, 1);
      }
      Floats.multiply(squares, values, values, count);
      for (int from = 0, to = width; from < count; from = to, to += width) {
        scales[row] = (float) (1 / Math.sqrt(Floats.sum(squares, from, to) / width + epsilon));
        Floats.shiftAndScale(values, from, to, 0, scales[row++]);
      }
    }

    @Override
    public INDArray backward(INDArray gradient, INDArray along, INDArray gain) {
      INDArray rows =
          Sweep.takesRows(gradient, normal) ? gradient : Sweep.like(normal).assign(gradient);
      INDArray result = Sweep.takesRows(along, normal) ? along : Sweep.like(normal);
      float[] gains = Sweep.repeated(gain, width);
      float[] products = Sweep.tile(width);
      row = 0;
      Sweep.run(
          width,
          List.of(rows, normal),
          List.of(result),
          (tiles, count) -> {
            Floats.multiply(tiles[0], tiles[0], gains, count);
            Floats.multiply(products, tiles[0], tiles[1], count);
            project(tiles[0], tiles[1], products, count);
          });
      return result;
    }

    private void project(float[] gradient, float[] normals, float[] products, int count) {
      for (int from = 0, to = width; from < count; from = to, to += width) {
        float scale = scales[row++];
        Floats.shiftAndScale(gradient, from, to, -Floats.sum(gradient, from, to) / width, scale);
        Floats.shiftAndScale(normals, from, to, 0, -Floats.sum(products, from, to) / width * scale);
      }
      Floats.add(gradient, normals, count);
    }
  }
}
