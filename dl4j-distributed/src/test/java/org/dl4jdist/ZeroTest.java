package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.deeplearning4j.datasets.iterator.utilty.ListDataSetIterator;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.zero.Footprint;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestData;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.nd4j.linalg.dataset.DataSet;

class ZeroTest {
  private static final List<String> STAGES = List.of("zero=1", "zero=2", "zero=3");

  private static MultiLayerNetwork mlp() {
    return (MultiLayerNetwork) TestModels.mlpAdam().build(DOUBLE);
  }

  private static MultiLayerNetwork square(int layers, int width) {
    Layer[] all =
        IntStream.range(0, layers).mapToObj(i -> TestModels.dense(width)).toArray(Layer[]::new);
    all[layers - 1] = TestModels.regression(width);
    return TestModels.sequence(
        TestModels.base(DOUBLE, TestModels.adam()), InputType.feedForward(width), all);
  }

  private static DataSet batch(int seed, int examples) {
    TestData data = new TestData(seed, examples, DOUBLE);
    return new DataSet(data.normal(5), data.oneHot(3));
  }

  private static void assertSame(
      MultiLayerNetwork found, MultiLayerNetwork expected, double within) {
    Outcome.of(found, new double[0], null)
        .requireCloseTo(Outcome.of(expected, new double[0], null), within);
  }

  @Test
  void ranksWithUnequalNumbersOfBatchesUseEachExampleOnce() {
    List<List<DataSet>> shares =
        List.of(List.of(batch(1, 3), batch(2, 3), batch(3, 3)), List.of(batch(4, 3)), List.of());
    MultiLayerNetwork plain = mlp();
    List.of(DataSet.merge(List.of(batch(1, 3), batch(4, 3))), batch(2, 3), batch(3, 3))
        .forEach(plain::fit);
    SameResult.ranks(3)
        .run(
            world -> {
              for (String stage : STAGES) {
                List<DataSet> own =
                    shares.get(world.rank()).stream().flatMap(b -> b.asList().stream()).toList();
                try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse(stage))) {
                  model.fitLocal(new ListDataSetIterator<>(own, 3));
                  assertSame(model.gather(), plain, SameResult.TOLERANCE);
                }
              }
            });
  }

  @Test
  void ranksMayOutnumberABucketsElements() {
    TestData data = new TestData(1, 5, DOUBLE);
    DataSet batch = new DataSet(data.normal(1), data.normal(1));
    MultiLayerNetwork plain = square(3, 1);
    plain.fit(batch);
    plain.fit(batch);
    SameResult.ranks(4)
        .run(
            world -> {
              for (String stage : List.of("zero=1", "zero=2,micro=2", "zero=3,clip=1e9")) {
                try (var model =
                    DistributedModel.wrap(square(3, 1), world, Strategy.parse(stage))) {
                  model.fit(batch);
                  model.fit(batch);
                  assertSame(model.gather(), plain, SameResult.TOLERANCE);
                }
              }
            });
  }

  @Test
  void aNewLearningRateASkippedStepAndASaveWorkOnShards(@TempDir Path folder) {
    MultiLayerNetwork plain = mlp();
    plain.fit(batch(1, 4));
    plain.setLearningRate(0.1);
    plain.fit(batch(2, 4));
    SameResult.ranks(2)
        .run(
            world -> {
              DataSet poisoned = batch(3, 4);
              poisoned.getFeatures().putScalar(3, 0, Double.NaN);
              for (String stage : STAGES) {
                Path file = folder.resolve(stage);
                try (var model =
                    DistributedModel.wrap(
                        mlp(), world, Strategy.parse(stage + ",nonfinite=skip"))) {
                  model.fit(batch(1, 4));
                  model.fit(poisoned);
                  model.network().setLearningRate(0.1);
                  model.fit(batch(2, 4));
                  model.save(file);
                }
                assertSame(
                    ModelSerializer.restoreMultiLayerNetwork(file.toFile()),
                    plain,
                    SameResult.TOLERANCE);
              }
            });
  }

  @Test
  void theNetworkShowsWhatIsReplicatedAndRefusesWhatIsSharded() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batch(1, 4));
    SameResult.ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse("zero=2"))) {
                model.network().setParams(plain.params().mul(2));
                assertThat(model.gather().params()).isEqualTo(plain.params().mul(2));
                model.fit(batch(1, 4));
                assertThat(Outcome.values(model.network().params()))
                    .isEqualTo(Outcome.values(model.gather().params()));
                assertThatIllegalStateException()
                    .isThrownBy(model.network()::getUpdater)
                    .withMessageContaining("sharded");
              }
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse("zero=3"))) {
                assertThatIllegalStateException()
                    .isThrownBy(() -> model.network().output(batch(1, 4).getFeatures()))
                    .withMessageContaining("sharded");
              }
            });
  }

  @Test
  void stateAndTrafficAreAsPredictedAndStageThreeSendsHalfAsMuchAgain() {
    TestData data = new TestData(1, 4, DOUBLE);
    DataSet batch = new DataSet(data.normal(64), data.normal(64));
    var units = Network.of(square(24, 64)).graph().units();
    Map<String, Footprint> predicted =
        Map.of(
            "", Footprint.of(units, 8, 0, 1, 4),
            "zero=1", Footprint.of(units, 8, 1, 4, 1),
            "zero=3", Footprint.of(units, 8, 3, 4, 1),
            "zero=3,shard=node", Footprint.of(units, 8, 3, 2, 2));
    // Small messages would take algorithms that send more bytes in fewer rounds.
    SameResult.ranks(4)
        .with("NCCL_ALGO", "Ring")
        .with("NCCL_HOSTID", rank -> "node" + rank % 2)
        .run(
            world -> {
              Map<String, Long> sent = new HashMap<>();
              for (String strategy : predicted.keySet().stream().sorted().toList()) {
                try (var model =
                    DistributedModel.wrap(square(24, 64), world, Strategy.parse(strategy))) {
                  world.barrier();
                  long before = world.bytesSent();
                  model.fit(batch);
                  world.barrier();
                  sent.put(strategy, world.bytesSent() - before);
                  long state =
                      model.session().weights().holdings().stream()
                          .mapToLong(ZeroTest::stateBytes)
                          .sum();
                  assertThat(state).as(strategy).isEqualTo(predicted.get(strategy).state());
                }
              }
              sent.forEach(
                  (strategy, bytes) ->
                      assertThat(bytes)
                          .as(strategy)
                          .isCloseTo(predicted.get(strategy).sent(), withinPercentage(2)));
              assertThat(sent.get("zero=3")).isLessThan(sent.get("") * 3 / 2);
            });
  }

  private static long stateBytes(Holding holding) {
    return holding.state().stream().mapToLong(slot -> 8 * slot.length()).sum();
  }

  @Test
  void compressedGradientsEndNearTheExactOnes() {
    var sgd = TestModels.mlpSgd().withSteps(3);
    Outcome exact = SameResult.on(1, "").train(sgd, DOUBLE);
    Outcome compressed = SameResult.on(2, "zero=3,micro=2,compress=fp16").train(sgd, DOUBLE);
    assertThat(Outcome.distance(compressed.parameters(), exact.parameters())).isBetween(1e-9, 1e-3);
  }

  @Test
  void aShardGroupThatDoesNotFitIsRefusedOnEveryRank() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Strategy.parse("shard=2"))
        .withMessageContaining("\"zero=3,shard=2\" would work");
    SameResult.ranks(3)
        .with("NCCL_HOSTID", rank -> "node" + rank / 2)
        .run(
            world -> {
              assertThatIllegalArgumentException()
                  .isThrownBy(
                      () -> DistributedModel.wrap(mlp(), world, Strategy.parse("zero=3,shard=2")))
                  .withMessageContaining("does not divide the 3 data ranks");
              assertThatIllegalArgumentException()
                  .isThrownBy(
                      () ->
                          DistributedModel.wrap(mlp(), world, Strategy.parse("zero=3, Shard=Node")))
                  .withMessageContaining("they have [2, 1]");
            });
  }
}
