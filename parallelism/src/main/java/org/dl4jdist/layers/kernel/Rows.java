package org.dl4jdist.layers.kernel;

import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Lets a kernel that takes a matrix, with a row for each time step of each example, take what DL4J
 * passes between layers. Its output is a view with adjacent features, so that a stack of these
 * layers never transposes.
 *
 * @param width the number of features that a row must have, or {@link #TOKENS}
 */
record Rows(Kernel inner, RNNFormat format, long width) implements Kernel {
  /** The width of an input of indices, which keep their data type. */
  static final long TOKENS = -1;

  @Override
  public List<Weight> weights() {
    return inner.weights();
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    long features = width == TOKENS ? 1 : width;
    boolean sequence = input.rank() == 3;
    if ((input.rank() != 2 && !sequence) || input.size(sequence ? featureAxis() : 1) != features) {
      throw context.refuse(
          "takes [examples, %d] or a sequence of %d features in %s format, but got the shape %s"
              .formatted(features, features, format, Arrays.toString(input.shape())));
    }
    long examples = input.size(0);
    int steps = sequence ? (int) input.size(3 - featureAxis()) : 1;
    Context inRows =
        context.inRows(
            beside(context.mask(), "mask", input, context),
            beside(context.labels(), "labels", input, context),
            steps);
    Result result =
        inner.forward(
            rows(width == TOKENS ? input : input.castTo(context.type())), weights, inRows);
    boolean scoring = context.labels() != null;
    return new Result(
        sequence && !scoring ? sequence(result.output(), examples) : result.output(),
        (gradient, bound, gradients, toInput) -> {
          INDArray flowing = scoring ? gradient : rows(gradient.castTo(context.type()));
          flowing = result.backward().run(flowing, bound, gradients, toInput);
          return sequence && toInput ? sequence(flowing, examples) : flowing;
        });
  }

  /** Returns a mask or labels with a row for each row of the input. */
  private @Nullable INDArray beside(
      @Nullable INDArray array, String what, INDArray input, Context context) {
    if (array == null) {
      return null;
    }
    long rows = input.length() / (width == TOKENS ? 1 : width);
    INDArray matrix =
        array.rank() == 3 || (array.rank() == 2 && input.rank() == 2)
            ? rows(array)
            : array.reshape('c', array.length(), 1);
    if (matrix.rows() != rows) {
      throw context.refuse(
          "got %s of shape %s for an input of shape %s"
              .formatted(what, Arrays.toString(array.shape()), Arrays.toString(input.shape())));
    }
    return matrix.castTo(context.type());
  }

  private int featureAxis() {
    return format == RNNFormat.NCW ? 1 : 2;
  }

  private INDArray rows(INDArray array) {
    if (array.rank() == 2) {
      return Matrices.packed(array);
    }
    INDArray last = format == RNNFormat.NCW ? array.permute(0, 2, 1) : array;
    return Matrices.packed(Matrices.reshape(last, last.size(0) * last.size(1), last.size(2)));
  }

  private INDArray sequence(INDArray rows, long examples) {
    INDArray last = Matrices.reshape(rows, examples, rows.rows() / examples, rows.columns());
    return format == RNNFormat.NCW ? last.permute(0, 2, 1) : last;
  }
}
