package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.mlp;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;

import org.deeplearning4j.earlystopping.EarlyStoppingConfiguration;
import org.deeplearning4j.earlystopping.EarlyStoppingModelSaver;
import org.deeplearning4j.earlystopping.EarlyStoppingResult.TerminationReason;
import org.deeplearning4j.earlystopping.saver.InMemoryModelSaver;
import org.deeplearning4j.earlystopping.scorecalc.DataSetLossCalculator;
import org.deeplearning4j.earlystopping.termination.MaxEpochsTerminationCondition;
import org.deeplearning4j.earlystopping.termination.MaxScoreIterationTerminationCondition;
import org.deeplearning4j.earlystopping.termination.ScoreImprovementEpochTerminationCondition;
import org.deeplearning4j.earlystopping.trainer.EarlyStoppingTrainer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EarlyStoppingTest {
  private static EarlyStoppingConfiguration.Builder<MultiLayerNetwork> configuration(
      EarlyStoppingModelSaver<MultiLayerNetwork> saver) {
    return new EarlyStoppingConfiguration.Builder<MultiLayerNetwork>()
        .scoreCalculator(new DataSetLossCalculator(batches(50, 20), true))
        .epochTerminationConditions(
            new MaxEpochsTerminationCondition(30), new ScoreImprovementEpochTerminationCondition(2))
        .modelSaver(saver);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "zero=3"})
  void everyRankGetsTheResultAndBestModelOfPlainDl4jAndRankZeroSaves(String strategy) {
    var expected =
        new EarlyStoppingTrainer(
                configuration(new InMemoryModelSaver<>()).build(), mlp(), batches(1, 7, 6))
            .fit();
    assertThat(expected.getTotalEpochs())
        .isLessThan(30)
        .isGreaterThan(expected.getBestModelEpoch() + 1);
    ranks(2)
        .run(
            world -> {
              var saver = new InMemoryModelSaver<MultiLayerNetwork>();
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse(strategy))) {
                var result = model.fit(configuration(saver).build(), batches(1, 7, 6));
                assertThat(result.getTerminationDetails())
                    .isEqualTo(expected.getTerminationDetails());
                assertThat(result.getTotalEpochs()).isEqualTo(expected.getTotalEpochs());
                assertThat(result.getBestModelEpoch()).isEqualTo(expected.getBestModelEpoch());
                assertThat(result.getBestModelScore())
                    .isCloseTo(
                        expected.getScoreVsEpoch().get(expected.getBestModelEpoch()),
                        within(SameResult.TOLERANCE));
                requireSame(result.getBestModel().params(), expected.getBestModel().params());
                assertThat(saver.getBestModel() != null).isEqualTo(world.rank() == 0);
              }
            });
  }

  @Test
  void rankZerosConditionAloneEndsAnEpochEarly() {
    ranks(3)
        .run(
            world -> {
              var condition =
                  new MaxScoreIterationTerminationCondition(world.rank() == 0 ? 0.01 : 100);
              try (var model = DistributedModel.wrap(mlp(), world)) {
                var result =
                    model.fit(
                        configuration(new InMemoryModelSaver<>())
                            .iterationTerminationConditions(condition)
                            .build(),
                        batches(1, 7, 6));
                assertThat(result.getTerminationReason())
                    .isEqualTo(TerminationReason.IterationTerminationCondition);
                assertThat(result.getTerminationDetails()).contains("0.01");
                assertThat(model.iteration()).isOne();
              }
            });
  }
}
