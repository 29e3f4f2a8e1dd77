package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.checkpoint.Export;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.testing.MeshModels;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.api.buffer.DataType;

/** Tensor, pipeline and data parallelism and ZeRO together. */
class MeshTest {
  private static final String EIGHT_RANKS = "dp=2,tp=2,pp=2,zero=1,micro=3";
  private static final DataType TYPE = DataType.DOUBLE;

  @Test
  void theGptEqualsOneProcessOnEightRanksWithSgd() {
    SameResult.on(8, EIGHT_RANKS).require(MeshModels.gptSgd().withSteps(5));
  }

  @Test
  void theGptEqualsOneProcessUnderTensorParallelismAndZero3() {
    SameResult.on(4, "dp=2,tp=2,zero=3,clip=0.5")
        .uninitialized()
        .require(MeshModels.gptAdam().withSteps(5));
  }

  @Tag("mesh")
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"8 | " + EIGHT_RANKS, "4 | dp=2,tp=2,zero=3"})
  void theGptEqualsOneProcessAfterTwentySteps(int ranks, String strategy) {
    SameResult.on(ranks, strategy).require(MeshModels.gptSgd());
    SameResult.on(ranks, strategy + ",clip=0.5").require(MeshModels.gptAdam());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "2 | dp=2",
        "2 | zero=2,micro=2",
        "4 | pp=2,zero=2,micro=2",
        "4 | pp=2,zero=3,micro=2,chunks=2"
      })
  void aTiedTableIsExactWhereverItLives(int ranks, String strategy) {
    SameResult.on(ranks, strategy).require(MeshModels.gptAdam().withSteps(3));
  }

  @Test
  void aCheckpointOfEightRanksResumesElsewhereAndExports(@TempDir Path folder) throws IOException {
    TestModel gpt = MeshModels.gptAdam().withSteps(5);
    Path checkpoints = folder.resolve("checkpoints");
    SameResult.ranks(8)
        .run(
            world -> {
              try (var model = wrap(gpt, world, EIGHT_RANKS + ",clip=0.5")) {
                fitUntil(3, model, gpt);
                model.saveCheckpoint(checkpoints);
              }
            });
    Outcome unbroken = Oracle.of(gpt, TYPE, 0.5);
    for (var layout : Map.of(1, "", 2, "zero=3,", 3, "pp=3,").entrySet()) {
      SameResult.ranks(layout.getKey())
          .run(
              world -> {
                try (var model = wrap(gpt, world, layout.getValue() + "clip=0.5")) {
                  assertThat(model.loadCheckpoint(checkpoints).iteration()).isEqualTo(3);
                  fitUntil(5, model, gpt);
                  requireState(model.gather(), unbroken);
                }
              });
    }
    Path file = folder.resolve("gpt.zip");
    Export.toModelFile(checkpoints, file);
    MultiLayerNetwork exported = ModelSerializer.restoreMultiLayerNetwork(file.toFile());
    Outcome saved = Oracle.of(MeshModels.gptAdam().withSteps(3), TYPE, 0.5);
    requireState(exported, saved);
    assertThat(Outcome.values(Oracle.output(exported, gpt.batch(1, TYPE))))
        .containsExactly(saved.output(), within(SameResult.TOLERANCE));
  }

  private static void requireState(Model network, Outcome expected) {
    assertThat(Outcome.values(network.params()))
        .containsExactly(expected.parameters(), within(SameResult.TOLERANCE));
    assertThat(Outcome.values(Outcome.updaterState(network)))
        .containsExactly(expected.updaterState(), within(SameResult.TOLERANCE));
  }

  private static DistributedModel<Model> wrap(
      TestModel model, ProcessGroup world, String strategy) {
    return DistributedModel.wrap(model.builder().apply(TYPE), world, Strategy.parse(strategy));
  }

  private static void fitUntil(int steps, DistributedModel<?> model, TestModel data) {
    while (model.iteration() < steps) {
      model.fit(data.batch(model.iteration(), TYPE));
    }
  }

  @Test
  void underDropoutEveryCopyOfAParameterHasTheSameBits() {
    requireEqualCopies(MeshModels.gptWithDropout(), 4, "tp=2,pp=2,micro=2");
    requireEqualCopies(MeshModels.mlpWithDropout(), 4, "tp=2,pp=2,micro=2");
  }

  @Test
  void tiedCopiesKeepTheSameBitsOverThreeDataRanks() {
    SameResult.on(3, "zero=3").require(MeshModels.gptAdam().withSteps(3));
    requireEqualCopies(MeshModels.gptAdam(), 6, "pp=2,dp=3");
  }

  private static void requireEqualCopies(TestModel tested, int ranks, String strategy) {
    Map<String, List<double[]>> copies = new HashMap<>();
    SameResult.ranks(ranks)
        .with("NCCL_ALGO", "Ring")
        .call(
            world -> {
              Map<String, double[]> held = new HashMap<>();
              try (var model = wrap(tested, world, strategy)) {
                fitUntil(3, model, tested);
                for (Holding holding : model.session().weights().holdings()) {
                  held.put(holding.shard().toString(), Outcome.values(holding.values()));
                }
              }
              return held;
            })
        .forEach(
            held ->
                held.forEach(
                    (shard, values) ->
                        copies.computeIfAbsent(shard, key -> new ArrayList<>()).add(values)));
    assertThat(copies.values()).anyMatch(same -> same.size() > 1);
    copies.forEach(
        (shard, same) -> same.forEach(copy -> assertThat(copy).as(shard).isEqualTo(same.get(0))));
  }
}
