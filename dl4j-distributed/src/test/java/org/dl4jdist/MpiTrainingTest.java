package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.dl4jdist.collectives.backend.mpi.Mpirun;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.api.buffer.DataType;

@Tag("mpi")
class MpiTrainingTest {
  /** Trains under each of the strategies, and compares with plain DL4J on every rank. */
  public static void main(String[] strategies) {
    TestModel model = TestModels.mlpAdam();
    try (ProcessGroup world = ProcessGroup.init()) {
      for (String strategy : strategies) {
        SameResult.on(world.size(), strategy)
            .train(world, model, DataType.DOUBLE)
            .requireCloseTo(Oracle.of(model, DataType.DOUBLE), SameResult.TOLERANCE);
        String backend = world.communicator().getClass().getSimpleName();
        world.onRankZero(() -> System.out.println(strategy + " is equal on " + backend));
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void dataParallelZeroThreeAndPipelineTrainingEqualOneProcess(Mpirun mpi) throws Exception {
    String[] strategies = {"dp=2", "zero=3", "pp=2,micro=3"};
    Mpirun.Result result = mpi.run(2, Map.of(), MpiTrainingTest.class, strategies);
    assertThat(result.status()).as(result.output()).isZero();
    for (String strategy : strategies) {
      assertThat(result.output()).contains(strategy + " is equal on MpiCommunicator");
    }
  }
}
