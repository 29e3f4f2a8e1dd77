package org.dl4jdist.layers.kernel;

import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.math.RowWise;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * Softmax and cross-entropy over logits that are split by class. The ranks exchange three numbers a
 * row (the largest logit, the sum of exponentials and the loss) and never the logits. Only
 * predictions are gathered.
 *
 * <p>With labels, the output is a column of losses, and the backward pass is that of their sum.
 * Labels are a column of class numbers, or rows of probabilities.
 *
 * @param clip the loss treats a probability as at least this, and at most 1 minus this, as DL4J's
 *     does; the gradient ignores it
 */
record SoftmaxLoss(long classes, double clip, TensorGroup group) implements Kernel {
  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    INDArray largest = group.allReduce(input.max(true, 1).dup('c'), ReduceOp.MAX);
    INDArray shifted = input.dup('c').subiColumnVector(largest);
    INDArray probabilities = Transforms.exp(shifted, true);
    INDArray sums = group.allReduce(RowWise.sums(probabilities, 1), ReduceOp.SUM);
    probabilities.muliColumnVector(sums.rdiv(1));
    INDArray labels = context.labels();
    if (labels == null) {
      return new Result(
          Pointwise.masked(new Features(classes, group).gather(probabilities), context),
          (gradient, bound, gradients, toInput) -> {
            throw context.refuse("needs labels for a backward pass");
          });
    }
    INDArray mask = context.mask();
    if (mask != null && mask.columns() != 1) {
      throw context.refuse("takes a mask for each example or time step, not for each class");
    }
    INDArray logSums = Transforms.log(sums, false);
    INDArray losses;
    if (labels.columns() == classes) {
      losses =
          subtractRows(new Features(classes, group).own(labels), shifted, logSums, probabilities);
    } else if (labels.columns() == 1) {
      int[] targets = Matrices.indices(labels, classes, "label", context);
      losses = subtractOnes(targets, shifted, logSums, probabilities);
    } else {
      throw context.refuse(
          "takes labels of 1 class number or of %d probabilities, not of %d values"
              .formatted(classes, labels.columns()));
    }
    return new Result(
        Pointwise.masked(group.allReduce(losses, ReduceOp.SUM), context),
        (gradient, bound, gradients, toInput) -> Pointwise.masked(probabilities, context));
  }

  /** Turns the probabilities into the gradient, and returns this rank's part of the losses. */
  private INDArray subtractRows(
      INDArray labels, INDArray shifted, INDArray logSums, INDArray probabilities) {
    probabilities.subi(labels);
    INDArray logs = shifted.subiColumnVector(logSums);
    if (clip > 0) {
      Transforms.min(Transforms.max(logs, Math.log(clip), false), Math.log1p(-clip), false);
    }
    return RowWise.sums(logs.muli(labels), -1);
  }

  /** As {@link #subtractRows}, touching one element a row. */
  private INDArray subtractOnes(
      int[] targets, INDArray shifted, INDArray logSums, INDArray probabilities) {
    Range own = group.share(classes);
    double[] losses = new double[targets.length];
    for (int row = 0; row < targets.length; row++) {
      if (own.contains(targets[row])) {
        long column = targets[row] - own.from();
        double log = shifted.getDouble(row, column) - logSums.getDouble(row, 0);
        losses[row] = -Math.min(Math.max(log, Math.log(clip)), Math.log1p(-clip));
        probabilities.putScalar(row, column, probabilities.getDouble(row, column) - 1);
      }
    }
    return Nd4j.createFromArray(losses).castTo(shifted.dataType()).reshape(targets.length, 1);
  }
}
