package org.dl4jdist.layers.kernel;

import java.util.List;
import org.dl4jdist.math.Matrix;
import org.dl4jdist.math.RowWise;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Adds a learned vector for each time step. */
record Positions(long maxLength, long width) implements Kernel {
  @Override
  public List<Weight> weights() {
    return List.of(
        new Weight(Kernels.MATRIX, Weight.Role.TABLE, Range.all(maxLength), Range.all(width)));
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    int steps = context.steps();
    if (steps > maxLength) {
      throw context.refuse(
          "got a sequence of %d steps, but its maxLength is %d".formatted(steps, maxLength));
    }
    long examples = input.rows() / steps;
    INDArray used = Matrices.block(weights.get(Kernels.MATRIX), 0, steps, 0, width).dup('c');
    INDArray output = input.dup('c');
    RowWise.add(
        Matrices.reshape(output, examples, steps * width), Matrices.reshape(used, steps * width));
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          INDArray sum =
              Matrices.product(
                  Nd4j.ones(gradient.dataType(), 1, examples),
                  Matrix.of(Matrices.reshape(gradient, examples, steps * width)));
          Matrices.block(gradients.toAddTo(Kernels.MATRIX), 0, steps, 0, width)
              .addi(Matrices.reshape(sum, steps, width));
          return gradient;
        });
  }
}
