package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.testing.Fixtures;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestData;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModel.Trait;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.dataset.DataSet;

class ResumeTest {
  @TempDir Path folder;

  private static void stopAfter(DistributedModel<?> model, int steps) {
    model.addListeners(
        new BaseTrainingListener() {
          @Override
          public void iterationDone(Model network, int iteration, int epoch) {
            if (iteration + 1 == steps) {
              model.stop();
            }
          }
        });
  }

  /**
   * Each leg starts from a new network with another seed, and stops in or at the end of an epoch.
   */
  @Test
  void aRunThatChangesStrategyAndRanksAtEachRestartEndsWhereAnUnbrokenOneDoes() throws IOException {
    List<SameResult> legs =
        List.of(
            SameResult.on(3, "zero=3"),
            SameResult.on(2, ""),
            SameResult.on(4, "zero=2,shard=2"),
            SameResult.on(1, "micro=2"),
            SameResult.on(2, "zero=1,data=rank0"),
            SameResult.on(2, "zero=3"));
    int[] stops = {2, 4, 5, 8, 11, -1};
    var policy = CheckpointPolicy.in(folder).everySteps(1).keepLast(2).inBackground();
    for (int i = 0; i < legs.size(); i++) {
      int leg = i;
      SameResult.ranks(legs.get(leg).ranks())
          .run(
              world -> {
                var strategy = Strategy.parse(legs.get(leg).strategy());
                try (var model =
                    DistributedModel.wrap(SmallRun.network(1 + leg, 1), world, strategy)) {
                  assertThat(model.resumeOrStart(policy).map(CheckpointInfo::iteration).orElse(0))
                      .isEqualTo(leg == 0 ? 0 : stops[leg - 1]);
                  stopAfter(model, stops[leg]);
                  model.fit(SmallRun.batches(), 3);
                  if (stops[leg] < 0) {
                    SmallRun.assertSame(model.gather(), SmallRun.unbroken(3), SameResult.TOLERANCE);
                  }
                }
              });
    }
    assertThat(Folders.names(folder)).containsExactly("save-000011-step-11", "save-000012-step-12");
  }

  @Test
  void withDropoutTheSameLayoutResumesToTheLastBit() {
    SameResult.ranks(2)
        .run(
            world -> {
              Strategy strategy = Strategy.parse("zero=3");
              MultiLayerNetwork unbroken;
              try (var model = DistributedModel.wrap(SmallRun.network(1, 0.7), world, strategy)) {
                stopAfter(model, 6);
                model.fit(SmallRun.batches(), 2);
                model.saveCheckpoint(folder);
                model.fit(SmallRun.batches(), 2);
                unbroken = model.gather();
              }
              try (var model = DistributedModel.wrap(SmallRun.network(99, 0.7), world, strategy)) {
                assertThat(model.loadCheckpoint(folder).batchesInEpoch()).isEqualTo(2);
                model.fit(SmallRun.batches(), 2);
                assertThat(model.epoch()).isEqualTo(3);
                SmallRun.assertSame(model.gather(), unbroken, 0);
              }
            });
  }

  /** The saves are at the start of the run, in an epoch, and at an epoch's last batch. */
  @ParameterizedTest
  @ValueSource(ints = {0, 2, 4})
  void aListenerThatLoadsACheckpointRollsTheRunBack(int savedAt) {
    SameResult.ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(SmallRun.network(1, 1), world)) {
                List<Integer> steps = new ArrayList<>();
                model.saveCheckpoint(folder);
                model.addListenersOnAllRanks(
                    new BaseTrainingListener() {
                      @Override
                      public void iterationDone(Model network, int iteration, int epoch) {
                        steps.add(iteration);
                        try {
                          if (steps.size() == savedAt) {
                            model.saveCheckpoint(folder);
                          } else if (steps.size() == 7) {
                            model.loadCheckpoint(folder);
                          }
                        } catch (IOException e) {
                          throw new UncheckedIOException(e);
                        }
                      }
                    });
                model.fit(SmallRun.batches(), 3);
                assertThat(steps.subList(7, steps.size()))
                    .isEqualTo(IntStream.range(savedAt, 12).boxed().toList());
                SmallRun.assertSame(model.network(), SmallRun.unbroken(3), SameResult.TOLERANCE);
              }
            });
  }

  @Test
  void graphsFrozenLayersAndMixedUpdatersResumeAndExport() {
    List<TestModel> models =
        List.of(
            TestModels.named("an updater for each layer"),
            TestModels.named("frozen by TransferLearning"),
            TestModels.named("autoencoders as hidden layers"),
            TestModels.all().stream()
                .filter(model -> model.has(Trait.GRAPH))
                .findFirst()
                .orElseThrow());
    SameResult.ranks(2)
        .run(
            world -> {
              for (TestModel each : models) {
                Path own = folder.resolve(Integer.toString(models.indexOf(each)));
                Model plain = each.build(DOUBLE);
                Oracle.fit(plain, each.batch(0, DOUBLE));
                try (var model =
                    DistributedModel.wrap(each.build(DOUBLE), world, Strategy.parse("zero=3"))) {
                  model.fit(each.batch(0, DOUBLE));
                  model.saveCheckpoint(own);
                }
                if (world.rank() == 0) {
                  Export.toModelFile(own, own.resolve("model.zip"));
                  Model exported = restore(own.resolve("model.zip"), each);
                  SmallRun.assertSame(exported, plain, SameResult.TOLERANCE);
                }
                Oracle.fit(plain, each.batch(1, DOUBLE));
                try (var model = DistributedModel.wrap(each.build(DOUBLE), world)) {
                  model.loadCheckpoint(own);
                  model.fit(each.batch(1, DOUBLE));
                  SmallRun.assertSame(model.network(), plain, SameResult.TOLERANCE);
                }
              }
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "zero=3"})
  void aListenerSavesTheStepThatItHearsOfAsDone(String strategy) {
    TestModel constrained = TestModels.named("constraints");
    List<DataSet> batches =
        IntStream.range(0, 4).mapToObj(i -> TestData.single(constrained.batch(i, DOUBLE))).toList();
    var plain = (MultiLayerNetwork) constrained.build(DOUBLE);
    plain.fit(Fixtures.iterator(batches));
    SameResult.ranks(2)
        .run(
            world -> {
              try (var model =
                  DistributedModel.wrap(
                      constrained.build(DOUBLE), world, Strategy.parse(strategy))) {
                model.addListenersOnAllRanks(
                    new BaseTrainingListener() {
                      @Override
                      public void iterationDone(Model network, int iteration, int epoch) {
                        if (iteration == 1) {
                          assertThatCode(() -> model.saveCheckpoint(folder))
                              .doesNotThrowAnyException();
                        }
                      }
                    });
                model.fit(Fixtures.iterator(batches));
                SmallRun.assertSame(model.gather(), plain, SameResult.TOLERANCE);
              }
              try (var model = DistributedModel.wrap(constrained.build(DOUBLE), world)) {
                assertThat(model.loadCheckpoint(folder).iteration()).isEqualTo(2);
                model.fit(Fixtures.iterator(batches));
                SmallRun.assertSame(model.network(), plain, SameResult.TOLERANCE);
              }
            });
  }

  private static Model restore(Path file, TestModel model) throws IOException {
    return model.has(Trait.GRAPH)
        ? ModelSerializer.restoreComputationGraph(file.toFile())
        : ModelSerializer.restoreMultiLayerNetwork(file.toFile());
  }

  @Test
  void aFinishedRunThatIsStartedAgainTrainsNoFurther() throws IOException {
    SameResult.ranks(2)
        .run(
            world -> {
              for (int start = 0; start < 2; start++) {
                try (var model = DistributedModel.wrap(SmallRun.network(1, 1), world)) {
                  assertThat(model.resumeOrStart(folder).isPresent()).isEqualTo(start > 0);
                  model.fit(SmallRun.batches(), 2);
                  model.fit(SmallRun.batches(), 3);
                  SmallRun.assertSame(model.network(), SmallRun.unbroken(3), SameResult.TOLERANCE);
                }
              }
            });
    assertThat(Folders.names(folder)).containsExactly("save-000002-step-8", "save-000003-step-12");
  }

  @Test
  void oneRanksClockMakesAllSaveBeforeTheNextBatch() throws IOException {
    SameResult.ranks(2)
        .run(
            world -> {
              Duration time = world.rank() == 1 ? Duration.ofNanos(1) : Duration.ofDays(1);
              try (var model = DistributedModel.wrap(SmallRun.network(1, 1), world)) {
                model.resumeOrStart(CheckpointPolicy.in(folder).every(time).keepLast(1));
                model.fit(SmallRun.batches());
              }
            });
    assertThat(Folders.names(folder)).containsExactly("save-000004-step-4");
  }

  @Test
  void aBadPolicyOrAFailedSaveLeavesTheModelFitToGoOn() throws IOException {
    Path blocked = Files.createDirectory(folder.resolve("blocked"));
    SameResult.ranks(2)
        .run(
            world -> {
              try (var model =
                  DistributedModel.wrap(SmallRun.network(1, 1), world, Strategy.parse("zero=1"))) {
                assertThatIllegalArgumentException()
                    .isThrownBy(
                        () ->
                            model.resumeOrStart(
                                CheckpointPolicy.in(folder).everySteps(1 + world.rank())))
                    .withMessageContainingAll("everySteps 1", "everySteps 2", "rank 1");
                assertThatThrownBy(() -> model.loadCheckpoint(folder))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("There is no checkpoint in " + folder);
                model.resumeOrStart(blocked);
                world.onRankZero(
                    () -> {
                      Files.delete(blocked);
                      Files.createFile(blocked);
                    });
                assertThatThrownBy(() -> model.fit(SmallRun.batches(), 2))
                    .isInstanceOf(UncheckedIOException.class)
                    .hasMessageContaining(blocked.toString());
                world.onRankZero(() -> Files.delete(blocked));
                model.fit(SmallRun.batches(), 2);
                SmallRun.assertSame(model.gather(), SmallRun.unbroken(2), SameResult.TOLERANCE);
              }
            });
  }
}
