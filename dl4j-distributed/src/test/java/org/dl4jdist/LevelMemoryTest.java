package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.iterator;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.Collections;
import java.util.List;
import org.bytedeco.javacpp.Pointer;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DropoutLayer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/**
 * It needs a JVM of its own whose heap is resident from the start, which {@code .ci/parts/training}
 * gives it.
 */
@Tag("level-memory")
class LevelMemoryTest {
  private static final int WARM_UP_CALLS = 8;
  private static final int CALLS = 50;
  private static final int STEPS_IN_A_CALL = 100;

  /** One leaked activation of 16 KiB in each step of each rank would be more than twice this. */
  private static final long NOISE_BYTES = 64L << 20;

  @Test
  void residentAndOffHeapMemoryAreLevelOver5000StepsAnd50Calls() {
    ranks(2)
        .run(
            world -> {
              var network =
                  sequence(
                      base(DataType.FLOAT, adam()).activation(Activation.RELU),
                      InputType.feedForward(5),
                      dense(128),
                      new DropoutLayer(0.9),
                      softmax(3));
              List<DataSet> data = Collections.nCopies(STEPS_IN_A_CALL, batch(1, 64));
              try (var model = DistributedModel.wrap(network, world)) {
                model.fit(iterator(data), WARM_UP_CALLS);
                long workspaces = workspaceBytes();
                long resident = Pointer.physicalBytes();
                for (int call = 0; call < CALLS; call++) {
                  model.fit(iterator(data));
                }
                assertThat(workspaceBytes()).isPositive().isEqualTo(workspaces);
                assertThat(Pointer.physicalBytes() - resident).isLessThan(NOISE_BYTES);
                world.barrier();
              }
              assertThat(workspaceBytes()).as("after close").isZero();
            });
  }

  private static long workspaceBytes() {
    return Nd4j.getWorkspaceManager().getAllWorkspacesForCurrentThread().stream()
        .mapToLong(MemoryWorkspace::getCurrentSize)
        .sum();
  }
}
