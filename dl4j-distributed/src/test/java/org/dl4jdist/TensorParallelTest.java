package org.dl4jdist;

import java.util.List;
import java.util.stream.Stream;
import org.dl4jdist.testing.MeshModels;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

class TensorParallelTest {
  /** Returns each model on either two or three ranks. */
  private static Stream<DynamicTest> table(int half) {
    return Stream.concat(
        SameResult.on(2, "tp=2").tests(TestModels.everyNth(TestModels.all(), 2, half)),
        SameResult.on(3, "tp=3")
            .uninitialized()
            .tests(TestModels.everyNth(TestModels.all(), 2, 1 - half)));
  }

  @TestFactory
  Stream<DynamicTest> halfOfTheTable() {
    return table(0);
  }

  @Tag("mesh")
  @TestFactory
  Stream<DynamicTest> theOtherHalfOfTheTable() {
    return table(1);
  }

  @TestFactory
  Stream<DynamicTest> ourLayersAndSizesThatDoNotDivide() {
    return SameResult.on(3, "tp=3,micro=2")
        .tests(
            List.of(
                MeshModels.gptSgd().withSteps(5),
                MeshModels.gptWithFrozenEmbedding().withSteps(3),
                MeshModels.declaredSplits(),
                MeshModels.threeTokens()));
  }

  @Test
  void theUserCanOverrideThePlanByName() {
    SameResult.on(2, "tp=2, Row = LAYER0 + layer2, replicate=layer1, column=layer3, clip=0.3")
        .require(TestModels.mlpAdam());
    SameResult.on(2, "tp=2,replicate=next+attention1").require(MeshModels.gptAdam().withSteps(3));
  }
}
