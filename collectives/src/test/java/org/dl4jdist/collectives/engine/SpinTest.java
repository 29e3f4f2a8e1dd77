package org.dl4jdist.collectives.engine;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SpinTest {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anIdleRankStopsPollingUntilSomethingHasMoved(boolean crowded) {
    Spin spin = new Spin(crowded);
    long deadline = System.nanoTime() + MINUTES.toNanos(1);
    for (int wait = 0; wait < 100; wait++) {
      while (spin.again()) {
        assertThat(System.nanoTime() - deadline).isNegative();
      }
      assertThat(spin.again()).isFalse();
      assertThat(spin.end()).isPositive();
    }
  }
}
