package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.Fixtures.batch;
import static org.dl4jdist.testing.Fixtures.batches;
import static org.dl4jdist.testing.Fixtures.iterator;
import static org.dl4jdist.testing.Fixtures.mlp;
import static org.dl4jdist.testing.Fixtures.requireSame;
import static org.dl4jdist.testing.SameResult.ranks;

import java.util.List;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.factory.Nd4j;

class DataSharingTest {
  @Test
  void fitLocalUsesEveryExampleOnceWithUnequalSizesAndCounts() {
    MultiLayerNetwork plain = mlp();
    plain.fit(
        iterator(
            List.of(
                DataSet.merge(List.of(batch(1, 5), batch(11, 1))),
                DataSet.merge(List.of(batch(2, 2), batch(12, 6))),
                batch(3, 4))),
        2);
    plain.fit(batch(20, 3));
    ranks(3)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world)) {
                model.fitLocal(
                    List.of(batches(11, 1, 6), batches(0), batches(1, 5, 2, 4)).get(world.rank()),
                    2);
                model.fitLocal(world.rank() == 1 ? batch(20, 3) : null);
                model.fitLocal((DataSet) null);
                requireSame(model.network(), plain);
                assertThat(model.score()).isCloseTo(plain.score(), within(1e-9));
              }
            });
  }

  @Test
  void rankZeroAloneReadsUnderDataRank0() {
    TestModel graph = TestModels.named("sequence to sequence");
    Model plain = graph.build(DataType.DOUBLE);
    IntStream.range(0, 5).forEach(step -> Oracle.fit(plain, graph.batch(step, DataType.DOUBLE)));
    MultiDataSet probe = graph.batch(1, DataType.DOUBLE);
    INDArray expected = Oracle.output(plain, probe);
    ranks(3)
        .run(
            world -> {
              boolean reads = world.rank() == 0;
              try (var model =
                  DistributedModel.wrap(
                      graph.build(DataType.DOUBLE), world, Strategy.parse("data=rank0"))) {
                for (int step = 0; step < 5; step++) {
                  model.fit(reads ? graph.batch(step, DataType.DOUBLE) : null);
                }
                requireSame(model.network(), plain);
                requireSame(
                    model.output(
                        reads ? probe.getFeatures(0) : null, probe.getFeaturesMaskArray(0)),
                    expected);
              }
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse("data=rank0"))) {
                assertThat(model.evaluate(reads ? batches(1, 7, 2) : null).getNumRowCounter())
                    .isEqualTo(9);
              }
            });
  }

  @Test
  void differentDataIsCaughtOnEveryRankAndNothingIsLost() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batch(1, 6));
    ranks(3)
        .run(
            world -> {
              DataSet data = batch(1, 6);
              if (world.rank() == 2) {
                data.shuffle(3);
              }
              try (var model = DistributedModel.wrap(mlp(), world)) {
                List<Runnable> calls =
                    List.of(
                        () -> model.fit(data),
                        () -> model.output(data.getFeatures()),
                        () -> model.evaluate(iterator(List.of(data))),
                        () -> model.evaluate(world.rank() == 2 ? batches(1, 6) : batches(1, 6, 6)));
                for (Runnable call : calls) {
                  assertThatThrownBy(call::run)
                      .isInstanceOf(DistributedException.class)
                      .hasMessageContainingAll(
                          "different data", "rank 2", "data=rank0", "fitLocal");
                }
                model.fit(batch(1, 6));
                requireSame(model.network(), plain);
              }
            });
  }

  @Test
  void badBatchesAreRefusedBeforeTheStep() {
    ranks(2)
        .run(
            world -> {
              INDArray features = batch(1, 6).getFeatures();
              try (var model = DistributedModel.wrap(mlp(), world)) {
                assertThatThrownBy(() -> model.fit(features, batch(1, 5).getLabels()))
                    .hasMessageContaining("has 6 examples, but one of its arrays has shape [5, 3]");
                assertThatThrownBy(() -> model.fit(features, (INDArray) null))
                    .hasMessageContaining("no labels");
                assertThatThrownBy(() -> model.fit(new DataSet()))
                    .hasMessageContaining("no examples");
                assertThatThrownBy(() -> model.fit((DataSetIterator) null))
                    .hasMessageContaining("null");
                assertThatThrownBy(() -> model.fit(batches(1, 4), 0))
                    .hasMessageContaining("must be positive");
                assertThatThrownBy(() -> model.output(new INDArray[] {features, features}))
                    .hasMessageContaining("has 1 inputs");
                model.fit(features, new int[] {0, 1, 2, 0, 1, 2});
                assertThat(model.iteration()).isOne();
              }
            });
  }

  @Test
  void anExceptionInOneRanksDataReachesAllWithItsCause() {
    ranks(3)
        .run(
            world -> {
              DataSetIterator data = batches(1, 4, 4);
              if (world.rank() == 1) {
                data.setPreProcessor(
                    batch -> {
                      throw new IllegalStateException("record 17 is damaged");
                    });
              }
              MultiLayerNetwork network = mlp();
              try (var model = DistributedModel.wrap(network, world)) {
                assertThatThrownBy(() -> model.fit(data))
                    .hasMessageContainingAll(
                        world.rank() == 1 ? "" : "rank 1", "record 17 is damaged");
                network.fit(batch(1, 4));
                assertThat(network.getIterationCount()).isOne();
              }
            });
  }

  @Test
  void anExceptionInOneRanksLayerReachesAllAndLeavesAnOrdinaryNetwork() {
    MultiLayerNetwork plain = mlp();
    plain.fit(batch(1, 4));
    ranks(3)
        .run(
            world -> {
              MultiLayerNetwork network = mlp();
              DataSet data = batch(2, 4);
              if (world.rank() == 1) {
                data.setFeatures(Nd4j.zeros(DataType.DOUBLE, 4, 9));
              }
              try (var model = DistributedModel.wrap(network, world)) {
                assertThatThrownBy(() -> model.fitLocal(data))
                    .hasMessageContaining("needs a matrix with 5 columns");
                network.fit(batch(1, 4));
                requireSame(network, plain);
              }
            });
  }

  @Test
  void aPeriodicChecksumCatchesReplicasThatHaveDrifted() {
    ranks(3)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(mlp(), world, Strategy.parse("check=2"))) {
                model.fit(batches(1, 4, 4, 4));
                if (world.rank() == 2) {
                  model.network().params().putScalar(17, 0.25);
                }
                assertThatThrownBy(() -> model.fit(batches(1, 4, 4, 4)))
                    .hasMessageContaining("rank 2 have drifted apart");
              }
            });
  }
}
