package org.dl4jdist.layers.kernel;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Gives each row a mean of 0 and a variance of 1, then a learned gain and shift. */
record Normalize(long width, double epsilon) implements Kernel {
  private static final String GAIN = "gamma";
  private static final String SHIFT = "beta";

  @Override
  public List<Weight> weights() {
    return List.of(
        new Weight(GAIN, Weight.Role.GAIN, Range.all(width)),
        new Weight(SHIFT, Weight.Role.SHIFT, Range.all(width)));
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    INDArray normal = input.dup('c').subiColumnVector(Matrices.rowSums(input, 1.0 / width));
    INDArray output = normal.mul(normal);
    INDArray scale =
        Transforms.sqrt(Matrices.rowSums(output, 1.0 / width).addi(epsilon), false).rdivi(1);
    normal.muliColumnVector(scale);
    output.assign(normal).muliRowVector(weights.row(GAIN)).addiRowVector(weights.row(SHIFT));
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          INDArray along = gradient.mul(normal);
          gradients.sumOfRows(GAIN, along);
          gradients.sumOfRows(SHIFT, gradient);
          if (!toInput) {
            return gradient;
          }
          // Normalising removes the gradient's parts along the ones and along the row itself.
          INDArray averaging = bound.row(GAIN).div(width).reshape(width, 1);
          normal.muliColumnVector(Matrices.product(along, averaging));
          INDArray result = along.assign(gradient).muliRowVector(bound.row(GAIN)).subi(normal);
          return result
              .subiColumnVector(Matrices.product(gradient, averaging))
              .muliColumnVector(scale);
        });
  }
}
