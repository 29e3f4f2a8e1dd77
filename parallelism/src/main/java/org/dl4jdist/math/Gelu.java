package org.dl4jdist.math;

import java.util.List;
import java.util.function.Supplier;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * GELU's tanh form, which is {@code x sigmoid(LINEAR x + CUBIC x^3)}.
 *
 * @param slope gives the derivative once, in an array that the caller may overwrite
 */
public record Gelu(INDArray value, Supplier<INDArray> slope) {
  private static final double LINEAR = 2 * Math.sqrt(2 / Math.PI);
  private static final double CUBIC = 0.044715 * LINEAR;

  /** Computes the function of each element. */
  public static Gelu of(INDArray input) {
    return Sweep.takesElements(input) ? inTiles(input) : inOperations(input);
  }

  private static Gelu inOperations(INDArray input) {
    INDArray gate = input.mul(input).muli(CUBIC).addi(LINEAR).muli(input);
    Transforms.sigmoid(gate, false);
    return new Gelu(
        gate.mul(input),
        () -> {
          INDArray slope = input.mul(input).muli(3 * CUBIC).addi(LINEAR).muli(input);
          return slope.muli(gate.rsub(1)).addi(1).muli(gate);
        });
  }

  private static Gelu inTiles(INDArray input) {
    INDArray value = Sweep.like(input);
    INDArray slope = Sweep.like(input);
    float[] gate = Sweep.tile(1);
    Sweep.run(
        1,
        List.of(input),
        List.of(value, slope),
        (tiles, count) -> {
          cubic(gate, tiles[0], (float) -LINEAR, (float) -CUBIC, count);
          Floats.exp(gate, tiles[1], count);
          invertOnePlus(gate, count);
          cubic(tiles[1], tiles[0], (float) LINEAR, (float) (3 * CUBIC), count);
          chain(tiles[1], gate, count);
          Floats.multiply(tiles[0], tiles[0], gate, count);
        });
    return new Gelu(value, () -> slope);
  }

  private static void cubic(float[] result, float[] x, float linear, float cubic, int count) {
    for (int i = 0; i < count; i++) {
      result[i] = (x[i] * x[i] * cubic + linear) * x[i];
    }
  }

  private static void invertOnePlus(float[] values, int count) {
    for (int i = 0; i < count; i++) {
      values[i] = 1 / (1 + values[i]);
    }
  }

  private static void chain(float[] slope, float[] gate, int count) {
    for (int i = 0; i < count; i++) {
      slope[i] = (slope[i] * (1 - gate[i]) + 1) * gate[i];
    }
  }
}
