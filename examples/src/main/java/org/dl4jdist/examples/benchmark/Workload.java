package org.dl4jdist.examples.benchmark;

import java.util.function.Consumer;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.dl4jdist.examples.Gpt;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * A network and one batch of random data. benchmarks/peers/torch_rate.py has the same networks.
 *
 * @param plainStep DL4J's own {@code fit}
 */
record Workload(Model network, DataSet batch, Consumer<DataSet> plainStep) {
  private static final int CLASSES = 10;

  /** Takes mlp, cnn, gpt, or square:WIDTH:DEPTH for an MLP whose layers all have one size. */
  static Workload named(String name, int batch) {
    String[] parts = name.split(":");
    return switch (parts[0]) {
      case "mlp" -> mlp(784, 1024, 3, batch);
      case "square" -> {
        int width = Integer.parseInt(parts[1]);
        yield mlp(width, width, Integer.parseInt(parts[2]), batch);
      }
      case "cnn" -> cnn(batch);
      case "gpt" -> gpt(batch);
      default ->
          throw new IllegalArgumentException(
              "There is no model '" + name + "'; use mlp, cnn, gpt or square:WIDTH:DEPTH");
    };
  }

  private static Workload mlp(int inputs, int width, int depth, int batch) {
    ListBuilder layers = layers().setInputType(InputType.feedForward(inputs));
    for (int i = 0; i < depth; i++) {
      layers.layer(new DenseLayer.Builder().nOut(width).build());
    }
    return classifier(layers, Nd4j.rand(DataType.FLOAT, batch, inputs));
  }

  private static Workload cnn(int batch) {
    ListBuilder layers = layers().setInputType(InputType.convolutional(28, 28, 1));
    for (int channels : new int[] {16, 32}) {
      layers.layer(new ConvolutionLayer.Builder(5, 5).nOut(channels).build());
      layers.layer(new SubsamplingLayer.Builder(2, 2).stride(2, 2).build());
    }
    layers.layer(new DenseLayer.Builder().nOut(128).build());
    return classifier(layers, Nd4j.rand(DataType.FLOAT, batch, 1, 28, 28));
  }

  private static Workload gpt(int batch) {
    int vocabulary = 96;
    Supplier<INDArray> text = () -> Transforms.floor(Nd4j.rand(batch, 64).muli(vocabulary - 1));
    MultiLayerNetwork network = Gpt.defaultNetwork(vocabulary);
    return new Workload(network, new DataSet(text.get(), text.get()), network::fit);
  }

  private static ListBuilder layers() {
    return new NeuralNetConfiguration.Builder()
        .seed(1)
        .weightInit(WeightInit.RELU)
        .activation(Activation.RELU)
        .updater(new Adam(1e-4))
        .list();
  }

  private static Workload classifier(ListBuilder layers, INDArray features) {
    layers.layer(new OutputLayer.Builder().nOut(CLASSES).activation(Activation.SOFTMAX).build());
    var network = new MultiLayerNetwork(layers.build());
    float[][] labels = new float[(int) features.size(0)][CLASSES];
    for (int i = 0; i < labels.length; i++) {
      labels[i][i % CLASSES] = 1;
    }
    return new Workload(network, new DataSet(features, Nd4j.createFromArray(labels)), network::fit);
  }
}
