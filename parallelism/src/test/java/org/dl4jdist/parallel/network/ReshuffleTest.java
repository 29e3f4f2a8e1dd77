package org.dl4jdist.parallel.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.dl4jdist.parallel.network.Reshuffle.Pattern;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

class ReshuffleTest {
  private final Reshuffle transpose =
      new Reshuffle(
          new Pattern(Reshuffle.grid(2, 3), Reshuffle.grid(3, 1)),
          new Pattern(Reshuffle.grid(3, 1), Reshuffle.grid(2, 3)),
          6);

  @Test
  void movesEachExampleOnItsOwn() {
    INDArray examples = Nd4j.arange(12).reshape(2, 2, 3);
    assertThat(transpose.apply(examples, 2, 3, 2)).isEqualTo(examples.permute(0, 2, 1));
  }

  @Test
  void refusesASourceThatWouldOverrunTheResult() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> transpose.apply(Nd4j.zeros(3, 2, 3), 2, 3, 2))
        .withMessageContaining("[3, 2, 3] is not 2 examples of 6 elements");
  }
}
