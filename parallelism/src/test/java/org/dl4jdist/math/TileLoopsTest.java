package org.dl4jdist.math;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** FLOAT takes our loops and DOUBLE takes ND4J's operations, which makes it the oracle. */
class TileLoopsTest {
  private final Random random = new Random(1);

  @Test
  void theExponentialIsWithinTwoUnitsInTheLastPlace() {
    float[] inputs = new float[100_000];
    for (int i = 0; i < inputs.length; i++) {
      inputs[i] = -87 + 175f * i / inputs.length;
    }
    float[] values = inputs.clone();
    Floats.exp(values, new float[values.length], values.length);
    double worst = 0;
    for (int i = 0; i < inputs.length; i++) {
      double exact = Math.exp(inputs[i]);
      worst = Math.max(worst, Math.abs(values[i] - exact) / Math.ulp((float) exact));
    }
    assertThat(worst).isLessThan(2);

    float[] ends = {Float.NEGATIVE_INFINITY, -1e9f, 0, 1e9f, Float.NaN};
    Floats.exp(ends, new float[ends.length], ends.length);
    assertThat(ends).containsExactly(0, 0, 1, Float.POSITIVE_INFINITY, Float.NaN);
  }

  @ParameterizedTest
  @CsvSource({"c,c", "f,f", "c,f"})
  void reluEqualsThatOfDl4j(char order, char gradientOrder) {
    INDArray input = normal(70, 33).dup(order);
    input.putScalar(0, 0, 0).putScalar(0, 1, 1e-37).putScalar(0, 2, Float.MAX_VALUE);
    INDArray gradient = normal(70, 33).dup(gradientOrder);
    for (IActivation relu : List.of(new ActivationReLU(), new ActivationReLU(0.5, null, 0.1))) {
      INDArray sums = input.dup(order);
      assertClose(Activations.forward(relu, sums, true), relu.getActivation(input.dup(), true), 0);
      assertClose(
          Activations.backward(relu, sums, gradient),
          relu.backprop(input.dup(), gradient).getFirst(),
          0);
    }
  }

  @ParameterizedTest
  @CsvSource({"1,1", "1,7", "7,1", "150,13", "33,64", "3,1500"})
  void everyFunctionEqualsItsOperations(int rows, int width) {
    INDArray x = normal(rows, width).muli(3);
    INDArray y = normal(rows, width);
    INDArray gain = normal(1, width);
    INDArray shift = normal(1, width);
    requireSame(x, y, (a, b) -> Gelu.of(a).value());
    requireSame(x, y, (a, b) -> Gelu.of(a.transpose()).slope().get());
    requireSame(x, shift, (a, b) -> after(a, () -> RowWise.add(a, b)));
    requireSame(x, y, (a, b) -> after(a, () -> RowWise.softmax(a)));
    requireSame(
        y,
        x,
        (a, b) -> {
          RowWise.softmax(b);
          return after(a, () -> RowWise.softmaxBackward(a, b));
        });
    requireSame(x, gain, (a, b) -> Normalized.of(a, b, shift.castTo(a.dataType()), 1e-2).output());
    requireSame(
        x,
        y,
        (a, b) -> {
          INDArray gains = gain.castTo(a.dataType());
          Normalized normalized = Normalized.of(a, gains, gains, 1e-2);
          return normalized.backward(b, b.mul(normalized.normal()), gains);
        });
  }

  @Test
  void valuesFarFromZeroStayFinite() {
    INDArray far = Nd4j.createFromArray(new float[][] {{-1e9f, -1e4f, -11, 11, 1e4f}});
    requireSame(far, far, (a, b) -> Gelu.of(a).value());
    requireSame(far, far, (a, b) -> Gelu.of(a).slope().get());
    RowWise.softmax(far);
    assertThat(far.toFloatVector()).containsExactly(0, 0, 0, 0, 1);
  }

  private static INDArray after(INDArray changed, Runnable change) {
    change.run();
    return changed;
  }

  private static void requireSame(
      INDArray first, INDArray second, BiFunction<INDArray, INDArray, INDArray> function) {
    INDArray exact = function.apply(first.castTo(DataType.DOUBLE), second.castTo(DataType.DOUBLE));
    assertClose(function.apply(first.dup(), second.dup()), exact, 1e-5);
  }

  private static void assertClose(INDArray actual, INDArray expected, double tolerance) {
    assertThat(actual.shape()).isEqualTo(expected.shape());
    assertThat(flat(actual)).containsExactly(flat(expected), within(tolerance));
  }

  private static double[] flat(INDArray array) {
    return array.castTo(DataType.DOUBLE).dup('c').data().asDouble();
  }

  private INDArray normal(int rows, int columns) {
    float[] values = new float[rows * columns];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return Nd4j.createFromArray(values).reshape(rows, columns);
  }
}
