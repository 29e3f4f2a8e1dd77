package org.dl4jdist.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.mlp;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.deeplearning4j.datasets.iterator.EarlyTerminationDataSetIterator;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.checkpoint.CheckpointPolicy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;

class ShardedDataTest {
  private static final List<Integer> RECORDS = IntStream.range(0, 15).boxed().toList();

  /** What a run ends with, and the records that each rank read, in order. */
  private record Run(MultiLayerNetwork network, List<Integer> read) {}

  private static List<Run> train(int ranks, int epochs, Path checkpoint) {
    return ranks(ranks)
        .call(
            world -> {
              List<Integer> read = new ArrayList<>();
              try (var model = DistributedModel.wrap(mlp(), world)) {
                if (checkpoint != null) {
                  model.resumeOrStart(checkpoint);
                }
                ShardedIterator.Loader<Integer> loader =
                    record -> {
                      read.add(record);
                      return batch(record, 1);
                    };
                model.fitLocal(ShardedIterator.of(model, RECORDS, 7, 99, loader), epochs);
                return new Run(model.gather(), read);
              }
            });
  }

  @Test
  void eachRecordIsReadOnceAnEpochInANewOrderAndAnyRankCountTrainsAlike() {
    Run alone = train(1, 2, null).get(0);
    assertThat(alone.read.subList(0, 15))
        .containsExactlyInAnyOrderElementsOf(RECORDS)
        .isNotEqualTo(alone.read.subList(15, 30));
    List<Run> three = train(3, 2, null);
    assertThat(three.stream().flatMap(run -> run.read.stream()))
        .containsExactlyInAnyOrderElementsOf(alone.read);
    assertThat(three.stream().map(run -> run.read.size())).containsExactly(14, 8, 8);
    requireSame(three.get(2).network, alone.network);
  }

  @Test
  void aRunResumedOnOtherRanksEndsWhereAnUnbrokenOneDoes(@TempDir Path folder) {
    train(2, 1, folder);
    requireSame(train(3, 3, folder).get(0).network, train(1, 3, null).get(0).network);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRunResumesInMidEpochEvenThroughAnotherIterator(boolean wrapped, @TempDir Path folder) {
    MultiLayerNetwork unbroken = train(1, 3, null).get(0).network;
    for (int ranks : new int[] {2, 3}) {
      ranks(ranks)
          .run(
              world -> {
                try (var model = DistributedModel.wrap(mlp(), world)) {
                  model.resumeOrStart(CheckpointPolicy.in(folder).everySteps(5));
                  assertThat(model.iteration()).isEqualTo(ranks == 2 ? 0 : 5);
                  DataSetIterator own = ShardedIterator.of(model, RECORDS, 7, 99, r -> batch(r, 1));
                  model.fitLocal(wrapped ? new EarlyTerminationDataSetIterator(own, 100) : own, 3);
                  requireSame(model.network(), unbroken);
                }
              });
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStoppedRunGoesOnInAShuffledEpochWithANewIterator(boolean wrapped) {
    MultiLayerNetwork unbroken = train(1, 2, null).get(0).network;
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.addListeners(
                    new BaseTrainingListener() {
                      @Override
                      public void iterationDone(Model network, int iteration, int epoch) {
                        model.stop();
                      }
                    });
                for (int fit = 0; fit < 8; fit++) {
                  DataSetIterator own = ShardedIterator.of(model, RECORDS, 7, 99, r -> batch(r, 1));
                  model.fitLocal(wrapped ? new EarlyTerminationDataSetIterator(own, 100) : own);
                }
                requireSame(model.network(), unbroken);
              }
            });
  }

  @Test
  void oneRanksShareIsNotTakenForTheWholeBatch() {
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse("data=rank0"))) {
                var own = ShardedIterator.of(model, RECORDS, 7, 99, record -> batch(record, 1));
                assertThatThrownBy(() -> model.fit(own)).hasMessageContaining("fitLocal");
                assertThatThrownBy(() -> model.evaluate(own)).hasMessageContaining("evaluateLocal");
                assertThat(model.evaluateLocal(own).getNumRowCounter()).isEqualTo(RECORDS.size());
              }
            });
  }

  @Test
  void filesAreSortedLabelledByFolderAndComparedBetweenRanks(@TempDir Path folder)
      throws IOException {
    for (int rank = 0; rank < 2; rank++) {
      for (String name : List.of("owl/2", "cat/1", "dog/3", "cat/0", "cat/.hidden" + rank)) {
        Path file = folder.resolve(rank + "/" + name);
        Files.createDirectories(file.getParent());
        Files.createFile(file);
      }
    }
    ShardedIterator.FileLoader loader =
        file -> batch(Integer.parseInt(file.getFileName().toString()), 1).getFeatures();
    ranks(2)
        .run(
            world -> {
              Path root = folder.resolve(Integer.toString(world.rank()));
              try (var model = DistributedModel.wrap(mlp(), world)) {
                var files = ShardedIterator.ofFolders(model, root, 3, 1, loader);
                assertThat(files.getLabels()).containsExactly("cat", "dog", "owl");
                assertThat(model.evaluateLocal(files).positive())
                    .isEqualTo(Map.of(0, 2, 1, 1, 2, 1));
                if (world.rank() == 1) {
                  Files.delete(root.resolve("cat/1"));
                }
                assertThatThrownBy(() -> ShardedIterator.ofFolders(model, root, 3, 1, loader))
                    .hasMessageContaining("files: rank 0 has \"cat/1\" where rank 1 has \"dog/3\"");
                if (world.rank() == 1) {
                  Files.delete(root.resolve("dog/3"));
                }
                assertThatThrownBy(() -> ShardedIterator.ofFolders(model, root, 3, 1, loader))
                    .hasMessageContaining("disagree on the labels");
                assertThatThrownBy(
                        () ->
                            ShardedIterator.ofFolders(
                                model,
                                world.rank() == 0 ? root : root.resolve("missing"),
                                3,
                                1,
                                loader))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("Rank 1 cannot list");
                assertThatThrownBy(
                        () ->
                            ShardedIterator.of(
                                model, RECORDS, 3, world.rank(), record -> batch(record, 1)))
                    .hasMessageContaining("the seed 1");
              }
            });
  }

  @Test
  void aNormalizerFittedOverAllSharesEqualsOneFittedToTheWhole() {
    DataSet whole = DataSet.merge(List.of(batch(1, 9), batch(2, 1), batch(3, 4)));
    var standard = new NormalizerStandardize();
    standard.fitLabel(true);
    standard.fit(whole);
    var range = new NormalizerMinMaxScaler();
    range.fit(whole);
    ranks(3)
        .run(
            world -> {
              DataSetIterator own =
                  world.rank() == 0 ? batches(1, 9, 1) : world.rank() == 1 ? null : batches(3, 4);
              var shared = new NormalizerStandardize();
              shared.fitLabel(true);
              SharedStatistics.fit(shared, own, world);
              requireSame(shared.getMean(), standard.getMean());
              requireSame(shared.getStd(), standard.getStd());
              requireSame(shared.getLabelStd(), standard.getLabelStd());
              var scaler = SharedStatistics.fit(new NormalizerMinMaxScaler(), own, world);
              requireSame(scaler.getMin(), range.getMin());
              requireSame(scaler.getMax(), range.getMax());
              INDArray floats = whole.getFeatures().castTo(DataType.FLOAT);
              shared.transform(floats);
              assertThat(floats.mean(0).amaxNumber().doubleValue()).isLessThan(1e-6);
              assertThatThrownBy(
                      () -> SharedStatistics.fit(new NormalizerStandardize(), null, world))
                  .hasMessageContaining("No rank has data");
            });
  }
}
