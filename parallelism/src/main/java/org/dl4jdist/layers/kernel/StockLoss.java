package org.dl4jdist.layers.kernel;

import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.ILossFunction;

/** One of DL4J's activations and loss functions, over whole rows. */
record StockLoss(IActivation activation, ILossFunction loss) implements Kernel {
  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    INDArray labels = context.labels();
    if (labels == null) {
      return Chain.of(Pointwise.activation(activation), Pointwise.MASK)
          .forward(input, weights, context);
    }
    double sum = loss.computeScore(labels, input.dup('c'), activation, context.mask(), false);
    return new Result(
        Nd4j.scalar(sum),
        (gradient, bound, gradients, toInput) ->
            Matrices.packed(
                loss.computeGradient(labels, input.dup('c'), activation, context.mask())));
  }
}
