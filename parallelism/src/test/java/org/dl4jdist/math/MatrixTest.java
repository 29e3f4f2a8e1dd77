package org.dl4jdist.math;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** The elements are small whole numbers, so every product is exact in any order of summation. */
class MatrixTest {
  private final Random random = new Random(1);

  @Test
  void theCpuBackendsBlasIsFound() {
    assertThat(Blas.isLoaded()).isTrue();
  }

  /** DOUBLE takes ND4J's product, as arrays on a GPU do. */
  static Stream<Arguments> sizes() {
    return Stream.of(DataType.FLOAT, DataType.DOUBLE)
        .flatMap(
            type ->
                Stream.of(
                    arguments(type, 3, 4, 5),
                    arguments(type, 1, 4, 5),
                    arguments(type, 3, 1, 5),
                    arguments(type, 3, 4, 1),
                    arguments(type, 1, 4, 1),
                    arguments(type, 1, 1, 5),
                    arguments(type, 3, 1, 1),
                    arguments(type, 1, 1, 1)));
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void aProductDoesNotReadWhatItReplaces(DataType type, int rows, int inner, int columns) {
    Matrix left = Matrix.of(Nd4j.ones(type, rows, inner));
    Matrix right = Matrix.of(Nd4j.ones(type, inner, columns));
    for (Matrix result : layouts(type, rows, columns)) {
      result.view().assign(Double.NaN);
      result.setProduct(1, left, right, 0);
      for (double[] row : values(result)) {
        assertThat(row).containsOnly(inner);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void aProductIsTheSameInEveryLayout(DataType type, int rows, int inner, int columns) {
    for (Matrix left : layouts(type, rows, inner)) {
      for (Matrix right : layouts(type, inner, columns)) {
        double[][] a = values(left);
        double[][] b = values(right);
        for (Matrix result : layouts(type, rows, columns)) {
          double[][] expected = values(result);
          for (int i = 0; i < rows; i++) {
            for (int j = 0; j < columns; j++) {
              for (int k = 0; k < inner; k++) {
                expected[i][j] += 2 * a[i][k] * b[k][j];
              }
            }
          }
          result.setProduct(2, left, right, 1);
          assertThat(values(result)).isDeepEqualTo(expected);
        }
      }
    }
  }

  @Test
  void anOperandWithGapsBothWaysIsMultipliedToo() {
    INDArray gaps =
        filled(DataType.FLOAT, 'c', 4, 6)
            .get(NDArrayIndex.interval(0, 2, 4), NDArrayIndex.interval(0, 2, 6));
    INDArray right = filled(DataType.FLOAT, 'c', 3, 2);
    INDArray result = Nd4j.zeros(DataType.FLOAT, 2, 2);
    Matrix.of(result).setProduct(1, Matrix.of(gaps), Matrix.of(right), 0);
    assertThat(result).isEqualTo(gaps.dup().mmul(right));
  }

  @Test
  void aBlockIsOverwrittenWhateverItHeldAndNothingAroundIt() {
    INDArray whole = Nd4j.valueArrayOf(new long[] {4, 5}, Double.NaN, DataType.FLOAT);
    Matrix ones = Matrix.of(Nd4j.ones(DataType.FLOAT, 2, 3));
    Matrix block = Matrix.of(whole).block(1, 2, 2, 2);
    block.setProduct(1, ones, ones.transpose(), 0);
    assertThat(values(block)).isDeepEqualTo(new double[][] {{3, 3}, {3, 3}});
    assertThat(whole.isNaN().castTo(DataType.INT32).sumNumber().intValue()).isEqualTo(16);
  }

  @Test
  void aCopyIsTheSameInEveryLayout() {
    for (Matrix source : layouts(DataType.FLOAT, 3, 4)) {
      for (Matrix target : layouts(DataType.FLOAT, 3, 4)) {
        target.assign(source);
        assertThat(values(target)).isDeepEqualTo(values(source));
      }
    }
  }

  @Test
  void shapesThatDoNotFitAreRefusedBeforeMemoryIsTouched() {
    Matrix matrix = Matrix.of(Nd4j.ones(DataType.FLOAT, 2, 3));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> matrix.setProduct(1, matrix, matrix, 0))
        .withMessageContaining("2 by 3");
    assertThatIllegalArgumentException().isThrownBy(() -> matrix.assign(matrix.transpose()));
    assertThatIndexOutOfBoundsException().isThrownBy(() -> matrix.block(1, 2, 0, 3));
  }

  private List<Matrix> layouts(DataType type, int rows, int columns) {
    List<Matrix> layouts = new ArrayList<>();
    for (char order : new char[] {'c', 'f'}) {
      layouts.add(Matrix.of(filled(type, order, rows, columns)));
      Matrix larger = Matrix.of(filled(type, order, columns + 3, rows + 2)).transpose();
      layouts.add(larger.block(1, rows, 2, columns));
      layouts.add(
          Matrix.of(larger.block(0, rows + 1, 1, columns).view().dup(order))
              .block(1, rows, 0, columns));
    }
    Matrix around = Matrix.of(filled(type, 'c', rows + 2, columns + 2));
    layouts.add(Matrix.of(around.block(1, rows, 1, columns).view()));
    return layouts;
  }

  private INDArray filled(DataType type, char order, int rows, int columns) {
    int[] values = random.ints((long) rows * columns, 1, 9).toArray();
    return Nd4j.createFromArray(values).castTo(type).reshape(rows, columns).dup(order);
  }

  private static double[][] values(Matrix matrix) {
    INDArray view = matrix.view();
    double[][] values = new double[view.rows()][view.columns()];
    for (int row = 0; row < values.length; row++) {
      for (int column = 0; column < values[row].length; column++) {
        values[row][column] = view.getDouble(row, column);
      }
    }
    return values;
  }
}
