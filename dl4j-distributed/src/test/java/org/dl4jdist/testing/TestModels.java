package org.dl4jdist.testing;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.dl4jdist.testing.TestModel.Trait;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * The table of models that every strategy must train as plain DL4J does, but for what it refuses.
 */
public final class TestModels {
  private TestModels() {}

  public static List<TestModel> all() {
    return Stream.of(
            DenseModels.all(), ConvolutionModels.all(), SequenceModels.all(), GraphModels.all())
        .flatMap(List::stream)
        .toList();
  }

  /** Returns the models that have none of the traits. */
  public static List<TestModel> without(Trait... traits) {
    return all().stream().filter(model -> Arrays.stream(traits).noneMatch(model::has)).toList();
  }

  /** Returns every n-th of some models, so that n tests can cover them between them. */
  public static List<TestModel> everyNth(List<TestModel> models, int n, int first) {
    return IntStream.range(0, models.size())
        .filter(i -> i % n == first)
        .mapToObj(models::get)
        .toList();
  }

  public static TestModel named(String name) {
    return all().stream().filter(model -> model.name().equals(name)).findFirst().orElseThrow();
  }

  /** Returns four dense layers, 5-8-7-6-3, with SGD. */
  public static TestModel mlpSgd() {
    return named("MLP with SGD");
  }

  /** Returns the same with Adam. */
  public static TestModel mlpAdam() {
    return named("MLP with Adam");
  }

  public static IUpdater sgd() {
    return new Sgd(0.05);
  }

  /** Returns Adam with an epsilon that keeps rounding in a gradient of zero from growing. */
  public static IUpdater adam() {
    return new Adam(0.01, 0.9, 0.999, 1e-4);
  }

  /** Starts a seeded configuration with tanh and Xavier weights. */
  public static NeuralNetConfiguration.Builder base(DataType type, IUpdater updater) {
    return new NeuralNetConfiguration.Builder()
        .seed(42)
        .dataType(type)
        .updater(updater)
        .weightInit(WeightInit.XAVIER)
        .activation(org.nd4j.linalg.activations.Activation.TANH);
  }

  public static MultiLayerNetwork sequence(
      NeuralNetConfiguration.Builder base, InputType input, Layer... layers) {
    return new MultiLayerNetwork(base.list(layers).setInputType(input).build());
  }

  public static DenseLayer dense(int size) {
    return new DenseLayer.Builder().nOut(size).build();
  }

  public static OutputLayer softmax(int classes) {
    return new OutputLayer.Builder(LossFunction.MCXENT)
        .activation(Activation.SOFTMAX)
        .nOut(classes)
        .build();
  }

  public static OutputLayer regression(int size) {
    return new OutputLayer.Builder(LossFunction.MSE)
        .activation(Activation.IDENTITY)
        .nOut(size)
        .build();
  }

  public static RnnOutputLayer rnnSoftmax(int classes) {
    return new RnnOutputLayer.Builder(LossFunction.MCXENT)
        .activation(Activation.SOFTMAX)
        .nOut(classes)
        .build();
  }
}
