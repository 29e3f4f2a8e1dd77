package org.dl4jdist.layers.kernel;

import java.util.List;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.math.Matrix;
import org.dl4jdist.math.RowWise;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A matrix product and a bias, with the matrix split by columns or by rows.
 *
 * <p>By columns, every rank has the whole input and makes its part of the output; the input's
 * gradient is a sum over the ranks. By rows, each rank has its part of the input and the output is
 * a sum over the ranks. So columns followed by rows cost one all-reduce each way.
 *
 * @param matrix inputs by outputs; outputs by inputs if it is borrowed from an embedding
 */
record Linear(Weight matrix, @Nullable Weight bias, boolean splitByRows, TensorGroup group)
    implements Kernel {

  static Linear byColumns(
      String matrix, @Nullable String bias, long inputs, Range outputs, TensorGroup group) {
    Weight weight = new Weight(matrix, Weight.Role.MATRIX, Range.all(inputs), outputs);
    return new Linear(weight, bias(bias, outputs), false, group);
  }

  static Linear byRows(
      String matrix, @Nullable String bias, Range inputs, long outputs, TensorGroup group) {
    Weight weight = new Weight(matrix, Weight.Role.MATRIX, inputs, Range.all(outputs));
    return new Linear(weight, bias(bias, Range.all(outputs)), true, group);
  }

  static Linear tied(String table, String bias, long inputs, Range outputs, TensorGroup group) {
    Weight weight = new Weight(table, Weight.Role.BORROWED, outputs, Range.all(inputs));
    return new Linear(weight, bias(bias, outputs), false, group);
  }

  private static @Nullable Weight bias(@Nullable String key, Range outputs) {
    return key == null ? null : new Weight(key, Weight.Role.BIAS, outputs);
  }

  @Override
  public List<Weight> weights() {
    return bias == null ? List.of(matrix) : List.of(matrix, bias);
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    INDArray output = Matrices.product(input, inputsByOutputs(weights));
    if (splitByRows) {
      group.allReduce(output, ReduceOp.SUM);
    }
    if (bias != null) {
      RowWise.add(output, weights.get(bias.key()));
    }
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          INDArray result =
              toInput ? Matrices.product(gradient, inputsByOutputs(bound).transpose()) : gradient;
          // The sum travels while the weights' gradient is computed.
          Runnable sum =
              toInput && !splitByRows ? group.startAllReduce(result, ReduceOp.SUM) : () -> {};
          try {
            differentiate(input, gradient, gradients);
          } finally {
            sum.run();
          }
          return result;
        });
  }

  private void differentiate(INDArray input, INDArray gradient, Gradients gradients) {
    if (matrix.role() == Weight.Role.BORROWED) {
      gradients.product(matrix.key(), gradient, input);
    } else {
      gradients.product(matrix.key(), input, gradient);
    }
    if (bias != null) {
      gradients.sumOfRows(bias.key(), gradient);
    }
  }

  private Matrix inputsByOutputs(Weights weights) {
    Matrix stored = Matrix.of(weights.get(matrix.key()));
    return matrix.role() == Weight.Role.BORROWED ? stored.transpose() : stored;
  }
}
