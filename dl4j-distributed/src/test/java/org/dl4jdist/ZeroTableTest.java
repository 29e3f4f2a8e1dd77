package org.dl4jdist;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModel.Trait;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;

/** The table of models under ZeRO, against plain DL4J. Its layers are smaller than a bucket. */
class ZeroTableTest {
  /** Each of the nine pairs of a stage and a rank count; stage 3 starts from no values at all. */
  private static SameResult pair(int index) {
    SameResult pair = SameResult.on(2 + index / 3, "zero=" + (1 + index % 3));
    return index % 3 == 2 ? pair.uninitialized() : pair;
  }

  @TestFactory
  Stream<DynamicTest> eachModelUnderOnePairOfStageAndRanks() {
    List<TestModel> models = TestModels.without(Trait.SLOW);
    return IntStream.range(0, 9)
        .boxed()
        .flatMap(i -> pair(i).tests(TestModels.everyNth(models, 9, i)));
  }

  @TestFactory
  @Tag("zero-table")
  Stream<DynamicTest> eachModelUnderEveryStageOnTwoThreeAndFourRanks() {
    return IntStream.range(0, 9).boxed().flatMap(i -> pair(i).tests(TestModels.all()));
  }

  @TestFactory
  Stream<DynamicTest> withClippingAccumulationRecomputationAndReplicas() {
    return Stream.of(
            SameResult.on(1, "zero=3"),
            SameResult.on(2, "zero=1,micro=3,clip=0.3"),
            SameResult.on(3, "zero=2,micro=2,clip=0.3,bucket=8"),
            SameResult.on(2, "zero=2,micro=3,bucket=1m"),
            SameResult.on(4, "zero=3,micro=2,clip=0.3,recompute=true,bucket=8"),
            SameResult.on(2, "zero=1,overlap=false"),
            SameResult.on(2, "zero=3,overlap=false,micro=2"),
            SameResult.on(4, "zero=1,shard=2,micro=2"),
            SameResult.on(4, "zero=3,shard=2,micro=2,clip=0.3"),
            SameResult.on(2, "zero=2,shard=1"))
        .flatMap(each -> each.tests(List.of(TestModels.mlpAdam())));
  }
}
