package org.dl4jdist.layers.kernel;

import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Gives tokens, in any of the shapes that DL4J's embeddings take, the shape of one feature. */
record Tokens(Rows inner, boolean sequence) implements Kernel {
  @Override
  public List<Weight> weights() {
    return inner.weights();
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    Result result = inner.forward(input.reshape('c', shape(input, context)), weights, context);
    return new Result(
        result.output(),
        (gradient, bound, gradients, toInput) -> {
          result.backward().run(gradient, bound, gradients, false);
          return toInput ? Nd4j.zeros(context.type(), input.shape()) : gradient;
        });
  }

  private long[] shape(INDArray input, Context context) {
    long examples = input.size(0);
    long steps = input.length() / examples;
    if (!sequence && (steps == 1 || input.isRowVector())) {
      return new long[] {input.length(), 1};
    }
    boolean oneFeature = input.rank() == 3 && (input.size(1) == 1 || input.size(2) == 1);
    if (!sequence || (input.rank() > 2 && !oneFeature)) {
      throw context.refuse(
          "takes token numbers in the shape %s, but got the shape %s"
              .formatted(
                  sequence ? "[examples, steps] or [examples, 1, steps]" : "[examples, 1]",
                  Arrays.toString(input.shape())));
    }
    return inner.format() == RNNFormat.NCW
        ? new long[] {examples, 1, steps}
        : new long[] {examples, steps, 1};
  }
}
