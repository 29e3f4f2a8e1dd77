package org.dl4jdist.layers.kernel;

import java.util.List;
import org.dl4jdist.collectives.ReduceOp;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.scatter.ScatterUpdate;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Replaces a column of tokens with their rows of a table that is split by vocabulary. Each rank
 * fills in the tokens that it owns, and one all-reduce joins them; the way back needs none.
 */
record Lookup(long vocabulary, long width, boolean biased, TensorGroup group) implements Kernel {
  @Override
  public List<Weight> weights() {
    Weight table =
        new Weight(Kernels.MATRIX, Weight.Role.TABLE, group.share(vocabulary), Range.all(width));
    return biased
        ? List.of(table, new Weight(Kernels.BIAS, Weight.Role.BIAS, Range.all(width)))
        : List.of(table);
  }

  @Override
  @SuppressWarnings("deprecation") // It is what DL4J's own embeddings use, on every backend.
  public Result forward(INDArray input, Weights weights, Context context) {
    Range own = group.share(vocabulary);
    int[] tokens = Matrices.indices(input, vocabulary, "token", context);
    float[] owned = new float[tokens.length];
    for (int row = 0; row < tokens.length; row++) {
      owned[row] = own.contains(tokens[row]) ? 1 : 0;
      tokens[row] = own.contains(tokens[row]) ? (int) (tokens[row] - own.from()) : 0;
    }
    INDArray mine = Nd4j.createFromArray(owned).castTo(context.type()).reshape(tokens.length, 1);
    INDArray output = Matrices.uninitialized(context.type(), tokens.length, width);
    Nd4j.pullRows(weights.get(Kernels.MATRIX), output, 1, tokens);
    if (group.size() > 1) {
      group.allReduce(output.muliColumnVector(mine), ReduceOp.SUM);
    }
    if (biased) {
      output.addiRowVector(weights.row(Kernels.BIAS));
    }
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          Nd4j.scatterUpdate(
              ScatterUpdate.UpdateOp.ADD,
              gradients.toAddTo(Kernels.MATRIX),
              Nd4j.createFromArray(tokens),
              group.size() > 1 ? gradient.dup('c').muliColumnVector(mine) : gradient,
              1);
          if (biased) {
            gradients.sumOfRows(Kernels.BIAS, gradient);
          }
          return gradient;
        });
  }
}
