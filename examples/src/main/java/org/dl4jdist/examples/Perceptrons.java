package org.dl4jdist.examples;

import java.io.IOException;
import java.util.Locale;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.dl4jdist.DistributedModel;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;

/** The network and the training that the short examples share. Neither knows the strategy. */
final class Perceptrons {
  private static final int BATCH = 128;
  private static final int EPOCHS = 2;

  private Perceptrons() {}

  /** Returns an MLP for Fashion-MNIST that has not been initialised. */
  static MultiLayerNetwork of(int width, int hiddenLayers) {
    ListBuilder layers =
        new NeuralNetConfiguration.Builder()
            .seed(1)
            .weightInit(WeightInit.RELU)
            .activation(Activation.RELU)
            .updater(new Adam(5e-4))
            .list()
            .setInputType(InputType.feedForward(FashionMnistData.PIXELS));
    for (int i = 0; i < hiddenLayers; i++) {
      layers.layer(new DenseLayer.Builder().nOut(width).build());
    }
    layers.layer(
        new OutputLayer.Builder()
            .nOut(FashionMnistData.CLASSES)
            .activation(Activation.SOFTMAX)
            .build());
    return new MultiLayerNetwork(layers.build());
  }

  /** Trains on the sample of Fashion-MNIST, and prints the accuracy after each epoch. */
  static void train(DistributedModel<?> model) throws IOException {
    var train = new ExistingDataSetIterator(FashionMnistData.train(null, BATCH));
    var test = new ExistingDataSetIterator(FashionMnistData.test(null, BATCH));
    while (model.epoch() < EPOCHS) {
      model.fit(train);
      double accuracy = model.evaluate(test).accuracy();
      if (model.group().rank() == 0) {
        System.out.printf(Locale.ROOT, "epoch %d  accuracy %.4f%n", model.epoch(), accuracy);
      }
    }
  }
}
