package org.dl4jdist.layers.kernel;

import java.util.List;
import org.dl4jdist.math.Normalized;
import org.nd4j.linalg.api.ndarray.INDArray;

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
    Normalized rows = Normalized.of(input, weights.row(GAIN), weights.row(SHIFT), epsilon);
    return new Result(
        rows.output(),
        (gradient, bound, gradients, toInput) -> {
          INDArray along = gradient.mul(rows.normal());
          gradients.sumOfRows(GAIN, along);
          gradients.sumOfRows(SHIFT, gradient);
          return toInput ? rows.backward(gradient, along, bound.row(GAIN)) : gradient;
        });
  }
}
