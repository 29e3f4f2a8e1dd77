package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.softmax;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.deeplearning4j.datasets.iterator.utilty.ListDataSetIterator;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.dl4jdist.testing.MeshModels;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.AsyncDataSetIterator;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.INDArrayIndex;
import org.nd4j.linalg.learning.config.Sgd;

/** FLOAT has loops of its own, on raw memory, that no test in DOUBLE reaches. */
class FloatTrainingTest {
  private static final int STEPS = 5;

  /** Its activations span several tiles, and end in the middle of one. */
  private static final TestModel MLP =
      relu("wide MLP", InputType.feedForward(37), dense(301), dense(67), dense(1), dense(9));

  private static final TestModel CNN =
      relu(
          "wide CNN",
          InputType.convolutional(13, 11, 3),
          new ConvolutionLayer.Builder(3, 3).convolutionMode(ConvolutionMode.Same).nOut(7).build(),
          new SubsamplingLayer.Builder(3, 2).stride(2, 2).build(),
          new ConvolutionLayer.Builder(1, 1).nOut(1).build(),
          dense(9));

  private static TestModel relu(String name, InputType input, Layer... hidden) {
    return TestModel.of(
            name,
            type ->
                sequence(
                    base(type, new Sgd(0.01)).activation(Activation.RELU).biasInit(0.5),
                    input,
                    Stream.concat(Arrays.stream(hidden).map(Layer::clone), Stream.of(softmax(3)))
                        .toArray(Layer[]::new)),
            data -> set(data.normal(input.getShape()), data.oneHot(3)))
        .withSteps(STEPS);
  }

  @TestFactory
  Stream<DynamicTest> everyStrategyIsAsCloseToDoubleAsPlainDl4jIs() {
    List<TestModel> models = List.of(MLP, CNN, MeshModels.gptSgd().withSteps(STEPS));
    return Stream.of(
            SameResult.on(1, "micro=3,recompute=true"),
            SameResult.on(3, "zero=3,bucket=1k"),
            SameResult.on(2, "zero=2,micro=2"),
            SameResult.on(3, "tp=3"),
            SameResult.on(2, "pp=2,micro=3"))
        .flatMap(run -> run.testsInFloat(models));
  }

  @TestFactory
  Stream<DynamicTest> theLayoutOfABatchDoesNotMatter() {
    Map<String, UnaryOperator<INDArray>> layouts =
        Map.of(
            "by columns", array -> array.dup('f'),
            "cut from a larger array", array -> within(array, 1),
            "every second element", array -> within(array, 2),
            "in DOUBLE", array -> array.castTo(DOUBLE));
    return Stream.of(MLP, CNN)
        .flatMap(
            model ->
                layouts.entrySet().stream()
                    .map(
                        layout ->
                            DynamicTest.dynamicTest(
                                model + ", " + layout.getKey(),
                                () -> requireLike(model, laidOut(model, layout.getValue())))));
  }

  /** Returns an equal view, with NaN around it and between its elements. */
  private static INDArray within(INDArray array, int stride) {
    long[] shape = Arrays.stream(array.shape()).map(size -> stride * size + 2).toArray();
    INDArrayIndex[] indices =
        Arrays.stream(shape)
            .mapToObj(n -> interval(1, stride, n - 1))
            .toArray(INDArrayIndex[]::new);
    return Nd4j.valueArrayOf(shape, Double.NaN, array.dataType()).get(indices).assign(array);
  }

  private static TestModel laidOut(TestModel model, UnaryOperator<INDArray> layout) {
    return TestModel.of(
            model.name(),
            model.builder(),
            model
                .data()
                .andThen(b -> set(layout.apply(b.getFeatures(0)), layout.apply(b.getLabels(0)))))
        .withSteps(STEPS);
  }

  private static void requireLike(TestModel plain, TestModel trained) {
    for (int ranks = 1; ranks <= 2; ranks++) {
      SameResult.on(ranks, "").train(trained, FLOAT).requireCloseTo(Oracle.of(plain, FLOAT), 1e-5);
    }
  }

  @TestFactory
  Stream<DynamicTest> otherRectifiersAreNotTakenForThePlainOne() {
    return Stream.of(
            new ActivationReLU(0.7, null, null),
            new ActivationReLU(null, 0.3, null),
            new ActivationReLU(null, null, 0.2),
            new HalvedRelu())
        .map(FloatTrainingTest::around)
        .map(model -> DynamicTest.dynamicTest(model.name(), () -> requireLike(model, model)));
  }

  private static TestModel around(IActivation function) {
    return relu(
        function.getClass().getSimpleName() + " " + function.hashCode(),
        InputType.feedForward(5),
        new DenseLayer.Builder().nOut(8).activation(function).build());
  }

  /** Equal to a plain ReLU, as far as {@code equals} can tell. */
  static final class HalvedRelu extends ActivationReLU {
    private static final long serialVersionUID = 1L;

    @Override
    public INDArray getActivation(INDArray in, boolean training) {
      return super.getActivation(in, training).muli(0.5);
    }
  }

  @ParameterizedTest
  @ValueSource(floats = {Float.NaN, Float.POSITIVE_INFINITY})
  void anExampleThatIsNotFiniteSpoilsOnlyItsOwnOutputAndSkipsTheStep(float bad) {
    for (TestModel table : List.of(MLP, CNN)) {
      ranks(2)
          .run(
              world -> {
                var network = table.build(FLOAT);
                double[] before = Outcome.values(network.params());
                MultiDataSet batch = table.batch(0, FLOAT);
                INDArray expected = Oracle.output(network, batch).get(interval(1, 8), all());
                batch.getFeatures(0).slice(0).assign(bad);
                var strategy = Strategy.parse("nonfinite=skip");
                try (var model = DistributedModel.wrap(network, world, strategy)) {
                  model.fit(batch);
                  assertThat(model.skippedSteps()).isOne();
                  assertThat(Outcome.values(network.params())).isEqualTo(before);
                  INDArray others = model.output(batch.getFeatures(0)).get(interval(1, 8), all());
                  assertThat(Outcome.distance(Outcome.values(others), Outcome.values(expected)))
                      .isBetween(0.0, 1e-5);
                }
              });
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aBatchThatWasClosedIsRefusedBeforeItsMemoryIsRead(int size) {
    ranks(size)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(MLP.build(FLOAT), world)) {
                MultiDataSet batch = MLP.batch(0, FLOAT);
                batch.getFeatures(0).close();
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> model.fit(batch))
                    .withMessageContaining("closed");
                model.fit(MLP.batch(0, FLOAT));
                assertThat(model.iteration()).isOne();
              }
            });
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void anArrayIsTakenInsideItsWorkspaceAndRefusedAfterIt(int size) {
    ranks(size)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(MLP.build(FLOAT), world)) {
                MultiDataSet batch = MLP.batch(0, FLOAT);
                try (var scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace("user")) {
                  batch.setFeatures(0, batch.getFeatures(0).dup());
                  assertThat(batch.getFeatures(0).data().getParentWorkspace()).isSameAs(scope);
                  model.fit(batch);
                }
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> model.fit(batch))
                    .withMessageContaining("detach()");
                assertThat(model.iteration()).isOne();
              }
            });
  }

  @Test
  void aPrefetchingIteratorsArraysAreTakenOutsideTheirScope() {
    ranks(2)
        .run(
            world -> {
              try (var model = DistributedModel.wrap(MLP.build(FLOAT), world)) {
                MultiDataSet batch = MLP.batch(0, FLOAT);
                List<DataSet> examples =
                    new DataSet(batch.getFeatures(0), batch.getLabels(0)).asList();
                var prefetched =
                    new AsyncDataSetIterator(
                        new ListDataSetIterator<>(examples, examples.size()), 2, true);
                try {
                  assertThat(prefetched.hasNext()).isTrue();
                  assertThat(prefetched.next().getFeatures().isAttached()).isTrue();
                  prefetched.reset();
                  model.fit(prefetched, 3);
                } finally {
                  prefetched.shutdown();
                }
                assertThat(model.iteration()).isEqualTo(3);
              }
            });
  }

  @Test
  void aNetworkThatWasClosedIsRefusedBeforeItsMemoryIsRead() {
    ranks(2)
        .run(
            world -> {
              var network = MLP.build(FLOAT);
              try (var model = DistributedModel.wrap(network, world)) {
                model.fit(MLP.batch(0, FLOAT));
                network.close();
                assertThatIllegalStateException()
                    .isThrownBy(() -> model.fit(MLP.batch(0, FLOAT)))
                    .withMessageContaining("network was closed");
              }
            });
  }
}
