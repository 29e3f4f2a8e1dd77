package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.iterator;
import static org.dl4jdist.testing.Fixtures.mlp;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.mlpAdam;
import static org.dl4jdist.testing.TestModels.mlpSgd;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.FineTuneConfiguration;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.parallel.data.GradientHook;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.DataSet;

class GradientTrafficTest {
  private static final int WIDTH = 128;

  private static MultiLayerNetwork wide() {
    var network =
        sequence(
            base(DataType.FLOAT, sgd()),
            InputType.feedForward(5),
            dense(WIDTH),
            dense(WIDTH),
            dense(WIDTH),
            dense(WIDTH),
            softmax(3));
    network.init();
    return network;
  }

  /** Returns the bytes that rank 0 of two sends in one step. */
  private static long bytesOfAStep(Supplier<MultiLayerNetwork> network, String strategy) {
    return ranks(2)
        .call(
            world -> {
              try (var model =
                  DistributedModel.wrap(network.get(), world, Strategy.parse(strategy))) {
                long before = world.bytesSent();
                model.fit(batch(1, 12));
                return world.bytesSent() - before;
              }
            })
        .get(0);
  }

  @Test
  void aBucketIsSummedOverTheRanksBeforeBackwardHasEnded() {
    ranks(2)
        .run(
            world -> {
              List<String> events = new ArrayList<>();
              List<Work> sums = new ArrayList<>();
              GradientHook watching =
                  bucket -> {
                    sums.add(bucket.group().allReduceAsync(bucket.gradients()));
                    return sums.get(bucket.index())::await;
                  };
              try (var model =
                  DistributedModel.wrap(
                      wide(), world, Strategy.builder().gradientHook(watching).build())) {
                ((Spans.Switch) model.session().setup().spans())
                    .to(
                        (kind, name, micro, start) -> {
                          if (kind == Spans.Kind.BACKWARD) {
                            // Nobody awaits the sum: it has to end in the background.
                            sums.forEach(
                                sum -> sum.toFuture().orTimeout(120, TimeUnit.SECONDS).join());
                            events.add(name + " after " + sums.size() + " buckets");
                          }
                        });
                model.fit(batch(1, 12));
              }
              assertThat(events)
                  .containsExactly(
                      "layer4 after 0 buckets",
                      "layer3 after 1 buckets",
                      "layer2 after 2 buckets",
                      "layer1 after 3 buckets",
                      "layer0 after 4 buckets");
            });
  }

  @Test
  void frozenLayersAreNeverSent() {
    long head = (WIDTH + 1) * 3 * Float.BYTES;
    long sent =
        bytesOfAStep(
            () ->
                new TransferLearning.Builder(wide())
                    .fineTuneConfiguration(new FineTuneConfiguration.Builder().build())
                    .setFeatureExtractor(3)
                    .build(),
            "");
    assertThat(sent).isBetween(head, head + 512);
  }

  @Test
  void accumulationCommunicatesOnceAStepAndCompressionHalvesThat() {
    long gradients = wide().numParams() * Float.BYTES;
    assertThat(bytesOfAStep(GradientTrafficTest::wide, "micro=3"))
        .isBetween(gradients, gradients + 512);
    assertThat(bytesOfAStep(GradientTrafficTest::wide, "compress=bf16"))
        .isBetween(gradients / 2, gradients / 2 + 512);
  }

  @ParameterizedTest
  @CsvSource({"compress=fp16, 1e-3", "compress=bf16, 1e-2"})
  void compressionStaysCloseAndKeepsReplicasIdentical(String strategy, double tolerance) {
    Outcome compressed = SameResult.on(3, strategy).train(mlpSgd(), DataType.FLOAT);
    assertThat(
            Outcome.distance(
                compressed.parameters(), Oracle.of(mlpSgd(), DataType.FLOAT).parameters()))
        .isBetween(1e-6, tolerance);
  }

  @ParameterizedTest
  @ValueSource(strings = {"bucket=1", "bucket=1g", "overlap=false", "clip=0.3", "clip=0.3,micro=2"})
  void theResultIsThatOfOneProcess(String strategy) {
    SameResult.on(3, strategy).require(mlpAdam());
  }

  @Test
  void allRanksSkipAStepWhoseGradientIsNotFinite() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batches(1, 6, 5));
    ranks(3)
        .run(
            world -> {
              DataSet poisoned = batch(7, 6);
              poisoned.getLabels().putScalar(5, 0, Double.NaN);
              try (var model =
                  DistributedModel.wrap(mlp(), world, Strategy.parse("nonfinite=skip"))) {
                model.fit(iterator(List.of(batch(1, 6), poisoned, batch(2, 5))));
                assertThat(model.skippedSteps()).isOne();
                requireSame(model.network(), plain);
              }
            });
  }
}
