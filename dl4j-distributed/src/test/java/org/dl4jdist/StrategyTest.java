package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestModels.mlpSgd;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.buffer.DataType;

class StrategyTest {
  @Test
  void everyKeyMayBeLeftOut() {
    Strategy strategy = Strategy.parse("");
    assertThat(strategy).isEqualTo(Strategy.dataParallel());
    assertThat(strategy.dataParallel(5)).isEqualTo(5);
    assertThat(Strategy.parse("tp=2,pp=2").dataParallel(12)).isEqualTo(3);
  }

  @Test
  void spacesCaseAndOrderDoNotMatter() {
    Strategy built =
        Strategy.builder().dataParallel(2).tensorParallel(2).zero(1).rankZeroReads(true).build();
    assertThat(Strategy.parse(" Data = RANK0 ,zero=1,\tTP=2 , dp = 2,")).isEqualTo(built);
    assertThat(built).hasToString("dp=2,tp=2,zero=1,data=rank0");
  }

  @Test
  void whatIsPrintedParsesAsTheSameStrategy() {
    Strategy strategy =
        Strategy.parse(
            "micro=4,batchnorm=local,clip=1e-3,nonfinite=skip,recompute=true,compress=float16,"
                + "bucket=2MiB,overlap=false,check=0");
    assertThat(Strategy.parse(strategy.toString())).isEqualTo(strategy);
    assertThat(strategy.choices().bucketOptions().bytes()).isEqualTo(2 << 20);
    assertThat(strategy.choices().optimizerOptions().maxNorm()).isEqualTo(1e-3);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "zeros=3 | no key \"zeros\". \"zero=1\" would work",
        "microbatches=2 | \"micro=4\" would work",
        "zero=4 | zero must be from 0 to 3, such as zero=3",
        "dp=0 | such as dp=1",
        "dp=two | dp must be a whole number, such as dp=2, not \"two\"",
        "tp | tp must be a whole number",
        "pp=99999999999 | pp must be a whole number",
        "dp=2,DP=2 | sets dp twice",
        "data=all | data must be rank0 or same",
        "clip=NaN | clip must be a number",
        "clip=-1 | clip must be a positive number",
        "bucket=999999999999g | bucket must be a number of bytes",
        "compress=int8 | compress must be fp16 or bf16"
      })
  void badTextIsRefusedWithWhatWouldWork(String text, String message) {
    assertThatThrownBy(() -> Strategy.parse(text))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aHugeTextIsRefused() {
    assertThatThrownBy(() -> Strategy.parse(",".repeat(100_000))).hasMessageContaining("at most");
  }

  @Test
  void aStrategyThatDoesNotFitIsRefusedOnEveryRankWithOneThatDoes() {
    List<Throwable> refusals =
        ranks(3)
            .call(
                world ->
                    catchThrowable(
                        () ->
                            DistributedModel.wrap(
                                mlpSgd().build(DataType.DOUBLE),
                                world,
                                Strategy.parse("dp=2,tp=2,micro=2"))));
    assertThat(refusals)
        .allSatisfy(
            refusal ->
                assertThat(refusal)
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContainingAll(
                        "needs 4 ranks, but the group has 3", "\"dp=3,tp=1,micro=2\" would work"));
  }
}
