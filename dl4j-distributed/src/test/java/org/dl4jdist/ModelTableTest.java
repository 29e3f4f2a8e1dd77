package org.dl4jdist;

import java.util.List;
import java.util.stream.Stream;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel.Trait;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

class ModelTableTest {
  @TestFactory
  Stream<DynamicTest> everyModelEqualsPlainDl4jOnTwoRanks() {
    return SameResult.on(2, "").tests(TestModels.all());
  }

  @TestFactory
  Stream<DynamicTest> everyModelEqualsPlainDl4jOnThreeRanksThatInitialiseIt() {
    return SameResult.on(3, "").uninitialized().tests(TestModels.all());
  }

  @TestFactory
  Stream<DynamicTest> floatIsAsCloseToDoubleAsPlainDl4jIs() {
    return SameResult.on(2, "").testsInFloat(TestModels.all());
  }

  @TestFactory
  Stream<DynamicTest> sgdAndAdamEqualPlainDl4jOnOneAndFourRanks() {
    return Stream.of(1, 4)
        .flatMap(
            ranks ->
                SameResult.on(ranks, "").tests(List.of(TestModels.mlpSgd(), TestModels.mlpAdam())));
  }

  @TestFactory
  Stream<DynamicTest> accumulationAndRecomputationChangeNothing() {
    return SameResult.on(2, "micro=3,recompute=true")
        .tests(TestModels.everyNth(TestModels.without(Trait.BATCH_NORM, Trait.SLOW), 2, 0));
  }
}
