package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;

import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;

/** Runs under {@code .ci/in-soft-roce}. */
@Tag("soft-roce")
class RdmaTrainingTest {
  @Test
  void trainingOverRdmaEqualsOneProcess() {
    TestModel model = TestModels.mlpSgd();
    Outcome expected = Oracle.of(model, DataType.DOUBLE);
    assertThat(
            SameResult.ranks(2)
                .with("NCCL_NET", "IB")
                .with("NCCL_SHM_DISABLE", "1")
                .call(world -> SameResult.on(2, "").train(world, model, DataType.DOUBLE)))
        .hasSize(2)
        .allSatisfy(outcome -> outcome.requireCloseTo(expected, SameResult.TOLERANCE));
  }
}
