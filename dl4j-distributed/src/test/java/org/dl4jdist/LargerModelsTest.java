package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.testing.SameResult.ranks;
import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.List;
import java.util.Random;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInitRelu;
import org.deeplearning4j.zoo.model.LeNet;
import org.deeplearning4j.zoo.model.ResNet50;
import org.deeplearning4j.zoo.model.TextGenerationLSTM;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestData;
import org.dl4jdist.testing.TestModel;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.Sgd;

class LargerModelsTest {
  @Test
  void leNetEqualsPlainDl4j() {
    SameResult.on(3, "")
        .require(
            TestModel.of(
                    "LeNet",
                    type ->
                        ((MultiLayerNetwork)
                                LeNet.builder()
                                    .numClasses(3)
                                    .inputShape(new int[] {1, 8, 8})
                                    .updater(adam())
                                    .build()
                                    .init())
                            .convertDataType(type),
                    data -> set(data.normal(64), data.oneHot(3)))
                .withSteps(3));
  }

  @Test
  void textGenerationLstmEqualsPlainDl4j() {
    SameResult.on(2, "")
        .require(
            TestModel.of(
                    "TextGenerationLSTM",
                    type ->
                        ((MultiLayerNetwork)
                                TextGenerationLSTM.builder()
                                    .totalUniqueCharacters(5)
                                    .inputShape(new int[] {4, 5})
                                    .updater(adam())
                                    .build()
                                    .init())
                            .convertDataType(type),
                    data -> set(data.normal(5, 4), data.oneHot(5, 4)))
                .withSteps(2));
  }

  /** The network is chaotic, so that only one step can be compared. */
  @Test
  @Tag("resnet")
  void oneStepOfResNet50EqualsPlainDl4j() {
    ComputationGraphConfiguration configuration =
        ResNet50.builder()
            .numClasses(3)
            .inputShape(new int[] {3, 72, 72})
            .updater(new Sgd(1e-3))
            .weightInit(new WeightInitRelu())
            .build()
            .graphBuilder()
            .build();
    configuration.setDataType(DataType.DOUBLE);
    TestData data = new TestData(1, 4, DataType.DOUBLE);
    MultiDataSet batch = set(data.normal(3, 72, 72), data.oneHot(3));
    ComputationGraph plain = new ComputationGraph(configuration.clone());
    plain.init();
    plain.fit(batch);
    ranks(2)
        .run(
            world -> {
              try (var model =
                  DistributedModel.wrap(new ComputationGraph(configuration.clone()), world)) {
                model.fit(batch);
                assertThat(model.score()).isCloseTo(plain.score(), within(SameResult.TOLERANCE));
                assertThat(model.network().params().subi(plain.params()).amaxNumber().doubleValue())
                    .isBetween(0.0, SameResult.TOLERANCE);
              }
            });
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  void aSeededRandomGraphEqualsPlainDl4j(int seed) {
    SameResult.on(2 + seed % 2, seed % 3 == 0 ? "micro=2,bucket=200" : "")
        .require(
            TestModel.of(
                    "random graph " + seed,
                    type -> randomGraph(seed, type),
                    data -> set(data.normal(4), data.oneHot(3)))
                .withSteps(10));
  }

  /** Each node reads the one before it, and some an earlier one too. */
  private static Model randomGraph(int seed, DataType type) {
    Random random = new Random(seed * 7919L);
    List<Activation> activations =
        List.of(
            Activation.TANH,
            Activation.SIGMOID,
            Activation.ELU,
            Activation.IDENTITY,
            Activation.LEAKYRELU,
            Activation.SOFTPLUS);
    GraphBuilder graph = base(type, sgd()).seed(seed).graphBuilder().addInputs("0");
    int nodes = 3 + random.nextInt(6);
    for (int node = 1; node <= nodes; node++) {
      String name = Integer.toString(node);
      String previous = Integer.toString(node - 1);
      String earlier = Integer.toString(random.nextInt(node));
      Layer layer =
          new DenseLayer.Builder()
              .hasBias(random.nextBoolean())
              .nOut(4)
              .activation(activations.get(random.nextInt(activations.size())))
              .updater(random.nextBoolean() ? adam() : new Nesterovs(0.02))
              .l2(random.nextInt(2) * 0.01)
              .build();
      switch (earlier.equals(previous) ? 0 : random.nextInt(3)) {
        case 0 -> graph.addLayer(name, layer, previous);
        case 1 -> graph.addLayer(name, layer, previous, earlier);
        default ->
            graph.addVertex(
                name, new ElementWiseVertex(ElementWiseVertex.Op.Subtract), previous, earlier);
      }
    }
    return new ComputationGraph(
        graph
            .addLayer("out", softmax(3), Integer.toString(nodes))
            .setOutputs("out")
            .setInputTypes(InputType.feedForward(4))
            .build());
  }
}
