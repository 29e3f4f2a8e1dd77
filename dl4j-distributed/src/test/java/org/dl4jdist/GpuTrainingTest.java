package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.group.StandInMemory;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.nd4j.linalg.api.buffer.DataType;

/** Training whose buckets and gathered weights go through the kernel, in device memory. */
@ExtendWith(OnStandIn.class)
class GpuTrainingTest {
  @Test
  void dataParallelEqualsOneProcess() {
    require(3, "", TestModels.mlpSgd());
    require(2, "", TestModels.mlpAdam());
    require(2, "", TestModels.named("channels last, with BatchNorm"));
  }

  @Test
  void everyStageOfZeroEqualsOneProcess() {
    require(2, "zero=1", TestModels.mlpAdam());
    require(2, "zero=2", TestModels.mlpAdam());
    require(3, "zero=3", TestModels.mlpAdam());
  }

  @Test
  void tensorAndPipelineParallelismEqualOneProcess() {
    require(2, "tp=2", TestModels.mlpAdam().withSteps(5));
    require(2, "pp=2,micro=3,schedule=interleaved", TestModels.mlpAdam().withSteps(5));
  }

  private static void require(int ranks, String strategy, TestModel model) {
    int launches = StandIn.launches();
    SameResult job = SameResult.on(ranks, strategy);
    List<Outcome> outcomes =
        StandInMemory.call(ranks, world -> job.train(world, model, DataType.DOUBLE));
    assertThat(StandIn.launches() - launches).isGreaterThan(ranks * model.steps());
    outcomes.forEach(outcome -> outcome.requireCloseTo(outcomes.get(0), 0));
    outcomes.get(0).requireCloseTo(Oracle.of(model, DataType.DOUBLE), SameResult.TOLERANCE);
  }
}
