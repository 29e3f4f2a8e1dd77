package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.dl4jdist.group.DeviceMesh;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.testing.MeshModels;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestData;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/** What each rank holds, and what is refused. */
class ModelSplitTest {
  private static Model mlp(int width, int hiddenLayers) {
    Layer[] layers = new Layer[hiddenLayers + 1];
    Arrays.setAll(layers, i -> i < hiddenLayers ? TestModels.dense(width) : TestModels.softmax(2));
    return TestModels.sequence(
        TestModels.base(DataType.DOUBLE, TestModels.sgd()), InputType.feedForward(width), layers);
  }

  private static Model gpt() {
    return MeshModels.gptAdam().builder().apply(DataType.DOUBLE);
  }

  private static <T> List<T> onEachRank(
      int ranks,
      Supplier<Model> network,
      String strategy,
      Function<DistributedModel<?>, T> question) {
    return SameResult.ranks(ranks)
        .call(
            world -> {
              try (var model =
                  DistributedModel.wrap(network.get(), world, Strategy.parse(strategy))) {
                return question.apply(model);
              }
            });
  }

  private static List<String> heldLayers(DistributedModel<?> model) {
    return model.session().setup().layout().heldUnits().stream().map(Unit::name).toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"tp=2", "pp=2", "pp=2,schedule=interleaved"})
  void eachOfTwoRanksHoldsAboutHalfOfTheParameters(String strategy) {
    long all = 8 * (32 * 32 + 32) + 32 * 2 + 2;
    List<Long> held =
        onEachRank(
            2,
            () -> mlp(32, 8),
            strategy,
            model ->
                model.session().weights().holdings().stream()
                    .mapToLong(holding -> holding.values().length())
                    .sum());
    assertThat(held).allSatisfy(count -> assertThat((double) count / all).isBetween(0.49, 0.51));
  }

  @Test
  void aColumnAndRowPairCostsOneAllReduceEachWay() {
    int examples = 64;
    int width = 64;
    long oneAllReduce = (long) examples * width * Double.BYTES;
    List<Long> sent =
        onEachRank(
            2,
            () -> mlp(width, 6),
            "tp=2,replicate=layer6",
            model -> {
              TestData data = new TestData(1, examples, DataType.DOUBLE);
              MultiDataSet batch = TestData.set(data.normal(width), data.oneHot(2));
              model.fit(batch);
              long before = model.group().bytesSent();
              model.fit(batch);
              return model.group().bytesSent() - before;
            });
    // Three pairs forward, and two backward: nobody needs the gradient of the network's input.
    assertThat(sent)
        .allSatisfy(
            bytes -> assertThat(bytes).isBetween(5 * oneAllReduce, 5 * oneAllReduce + 2048));
  }

  @Test
  void trainingNeverSendsTheLogits() {
    int classes = 4000;
    List<Long> sent =
        onEachRank(
            2,
            () ->
                TestModels.sequence(
                    TestModels.base(DataType.DOUBLE, TestModels.sgd()),
                    InputType.feedForward(4),
                    TestModels.dense(4),
                    TestModels.softmax(classes)),
            "tp=2",
            model -> {
              TestData data = new TestData(1, 8, DataType.DOUBLE);
              long before = model.group().bytesSent();
              model.fit(TestData.set(data.normal(4), data.oneHot(classes)));
              return model.group().bytesSent() - before;
            });
    assertThat(sent).allSatisfy(bytes -> assertThat(bytes).isBetween(1L, (long) classes));
  }

  @Test
  void stagesStartAtTheNamedLayersWhateverTheirCaseAndSpacing() {
    assertThat(
            onEachRank(2, () -> mlp(4, 3), " PP = 2 , Cut = Layer 3 ", ModelSplitTest::heldLayers))
        .containsExactly(List.of("layer0", "layer1", "layer2"), List.of("layer3"));
  }

  @Test
  void aConvolutionWeighsAsMuchAsItsPixels() {
    Supplier<Model> network =
        () ->
            TestModels.sequence(
                TestModels.base(DataType.DOUBLE, TestModels.sgd()),
                InputType.convolutional(12, 12, 4),
                new ConvolutionLayer.Builder(3, 3).nOut(4).build(),
                new ConvolutionLayer.Builder(3, 3).nOut(4).build(),
                TestModels.dense(4),
                TestModels.softmax(2));
    assertThat(onEachRank(2, network, "pp=2", ModelSplitTest::heldLayers).get(0))
        .containsExactly("layer0");
  }

  @Test
  void tensorGroupsStayWithinANodeWhateverTheOrderOfTheRanks() {
    List<Integer> peers =
        SameResult.ranks(4)
            .with("NCCL_HOSTID", rank -> "node" + rank % 2)
            .call(
                world -> {
                  try (var model =
                      DistributedModel.wrap(mlp(4, 2), world, Strategy.parse("tp=2,pp=2"))) {
                    DeviceMesh mesh = model.session().setup().mesh();
                    return mesh.rankAt(mesh.coordinate("pp"), 0, 1 - mesh.coordinate("tp"));
                  }
                });
    assertThat(peers).containsExactly(2, 3, 0, 1);
  }

  @Test
  void wrapLogsWhatEachRankHolds(@TempDir Path folder) throws IOException {
    SameResult.ranks(2)
        .with("NCCL_DEBUG", "INFO")
        .with("NCCL_DEBUG_FILE", rank -> folder.resolve("rank" + rank).toString())
        .run(world -> DistributedModel.wrap(mlp(4, 1), world, Strategy.parse("tp=2")).close());
    assertThat(Files.readString(folder.resolve("rank1")))
        .contains("Rank 1 is at pp 0, dp 0, tp 1", "16 of 30 parameters")
        .contains("layer0 (0_W[[0:4,2:4]]", "layer1 (1_W[[2:4,0:2]])");
  }

  @Test
  void whatDoesNotFitIsRefusedOnEveryRankWithAStrategyThatDoes() {
    Map<String, String> refusals = new LinkedHashMap<>();
    refusals.put("tp=3", "needs a multiple of 3 ranks, but the group has 4");
    refusals.put("dp=2,tp=2,pp=2", "needs 8 ranks");
    refusals.put("tp=4,dp=1", "has 4 tensor ranks, but layer 'attention0' has only 3 heads");
    refusals.put("pp=4,chunks=3", "has 12 stages, but the model has only 8 layers");
    refusals.put("pp=2,cut=mlp0+mlp1", "has 2 stages, so cut must name 1 layer");
    SameResult.ranks(4)
        .run(
            world ->
                refusals.forEach(
                    (strategy, reason) -> {
                      String message = refusal(gpt(), world, strategy);
                      assertThat(message).contains(reason).endsWith("\" would work.");
                      String[] quoted = message.split("\"");
                      DistributedModel.wrap(gpt(), world, Strategy.parse(quoted[quoted.length - 2]))
                          .close();
                    }));
  }

  @Test
  void aLayerThatCannotBePlacedSoIsNamed() {
    SameResult.ranks(2)
        .run(
            world -> {
              assertThat(refusal(mlp(4, 0), world, "pp=2"))
                  .contains("has 2 stages, but the model has only 1 layer. \"pp=1\" would work");
              assertThat(refusal(gpt(), world, "pp=2,cut=nowhere"))
                  .contains("'nowhere', but the network has no such layer", "attention1");
              assertThat(refusal(gpt(), world, "pp=2,cut=tokens")).contains("leave a stage empty");
              assertThat(refusal(gpt(), world, "tp=2,row=mlp0"))
                  .contains("Layer 'mlp0' cannot be split by rows over 2 ranks");
              assertThat(refusal(gpt(), world, "tp=2,column=mlp0,replicate=MLP0"))
                  .contains("names 'MLP0' twice");
            });
    assertThatThrownBy(() -> Strategy.parse("schedule=zigzag"))
        .hasMessageContaining("1f1b, gpipe or interleaved");
    assertThatThrownBy(() -> Strategy.parse("cut=a++b"))
        .hasMessageContaining("cut must name layers");
    assertThatThrownBy(() -> Strategy.parse("tpp=2")).hasMessageContaining("\"tp=2\" would work");
  }

  @Test
  void batchNormOverMicroBatchesNeedsTheUsersConsent() {
    TestModel normed = TestModels.named("channels last, with BatchNorm");
    SameResult.ranks(2)
        .run(
            world -> {
              assertThat(refusal(normed.build(DataType.DOUBLE), world, "pp=2,micro=2"))
                  .contains("BatchNormalization", "batchnorm=local");
              Strategy consenting = Strategy.parse("pp=2,micro=2,batchnorm=local");
              try (var model =
                  DistributedModel.wrap(normed.build(DataType.DOUBLE), world, consenting)) {
                model.fit(normed.batch(0, DataType.DOUBLE));
                assertThat(model.score()).isPositive().isFinite();
              }
            });
  }

  private static String refusal(Model network, ProcessGroup world, String strategy) {
    Throwable thrown =
        catchThrowable(() -> DistributedModel.wrap(network, world, Strategy.parse(strategy)));
    assertThat(thrown).as(strategy).isInstanceOf(IllegalArgumentException.class);
    return thrown.getMessage();
  }
}
