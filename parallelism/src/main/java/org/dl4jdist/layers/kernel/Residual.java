package org.dl4jdist.layers.kernel;

import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The input plus a branch. The branch must return new arrays, which are added to in place. */
record Residual(Kernel branch) implements Kernel {
  @Override
  public List<Weight> weights() {
    return branch.weights();
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    Result result = branch.forward(input, weights, context);
    return new Result(
        result.output().addi(input),
        (gradient, bound, gradients, toInput) -> {
          INDArray through = result.backward().run(gradient, bound, gradients, toInput);
          return toInput ? through.addi(gradient) : gradient;
        });
  }
}
