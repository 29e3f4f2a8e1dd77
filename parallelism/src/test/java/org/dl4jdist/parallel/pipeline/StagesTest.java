package org.dl4jdist.parallel.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StagesTest {
  private static double dearest(double[] costs, int[] starts) {
    return IntStream.range(0, starts.length)
        .mapToDouble(
            i ->
                Arrays.stream(
                        costs, starts[i], i + 1 < starts.length ? starts[i + 1] : costs.length)
                    .sum())
        .max()
        .orElseThrow();
  }

  @Test
  void noOtherCutHasACheaperDearestStage() {
    SplittableRandom random = new SplittableRandom(1);
    for (int trial = 0; trial < 200; trial++) {
      double[] costs = random.ints(random.nextInt(3, 12), 1, 50).asDoubleStream().toArray();
      double best = Double.MAX_VALUE;
      for (int second = 1; second < costs.length; second++) {
        for (int third = second + 1; third < costs.length; third++) {
          best = Math.min(best, dearest(costs, new int[] {0, second, third}));
        }
      }
      int[] starts = Stages.balance(costs, 3);
      assertThat(starts).startsWith(0).isSorted().doesNotHaveDuplicates();
      assertThat(dearest(costs, starts)).isEqualTo(best);
    }
  }

  @Test
  void theOtherStagesAreEvenBesideAHugeLayer() {
    assertThat(Stages.balance(new double[] {1, 1, 1, 1, 100}, 3)).containsExactly(0, 2, 4);
  }
}
