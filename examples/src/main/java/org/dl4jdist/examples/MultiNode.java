package org.dl4jdist.examples;

import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/**
 * The first program to run on a new cluster. It needs no data, starts unchanged under every
 * launcher, says where its ranks are, and fails unless training gave what one process gives. An
 * argument, if any, is the strategy. examples/clusters has ways to start it.
 */
public final class MultiNode {
  private static final int STEPS = 20;
  private static final int EXAMPLES = 50;
  private static final int FEATURES = 16;
  private static final int CLASSES = 4;

  private MultiNode() {}

  /** Trains and compares. */
  public static void main(String[] args) {
    try (ProcessGroup world = ProcessGroup.init();
        var model =
            DistributedModel.wrap(network(), world, Strategy.parse(String.join(",", args)))) {
      List<DataSet> batches = IntStream.range(0, STEPS).mapToObj(MultiNode::batch).toList();
      batches.forEach(model::fit);
      MultiLayerNetwork trained = model.gather();

      if (world.rank() == 0) {
        List<Integer> nodes = IntStream.range(0, world.size()).mapToObj(world::nodeOf).toList();
        System.out.println(world.size() + " ranks, on nodes " + nodes);
        MultiLayerNetwork alone = network();
        batches.forEach(alone::fit);
        double difference = trained.params().sub(alone.params()).amaxNumber().doubleValue();
        if (!(difference < 1e-9)) {
          throw new IllegalStateException("The result is " + difference + " from one process's");
        }
        System.out.println("equal to one process, to within " + difference);
      }
    }
  }

  private static MultiLayerNetwork network() {
    var network =
        new MultiLayerNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .dataType(DataType.DOUBLE)
                .updater(new Adam(0.01))
                .activation(Activation.TANH)
                .list()
                .layer(new DenseLayer.Builder().nIn(FEATURES).nOut(32).build())
                .layer(new DenseLayer.Builder().nIn(32).nOut(32).build())
                .layer(
                    new OutputLayer.Builder()
                        .nIn(32)
                        .nOut(CLASSES)
                        .activation(Activation.SOFTMAX)
                        .build())
                .build());
    network.init();
    return network;
  }

  /** Every rank makes the same batch, and {@code fit} gives each its share. */
  private static DataSet batch(int seed) {
    double[] values = new Random(seed).doubles(EXAMPLES * FEATURES).toArray();
    INDArray labels = Nd4j.zeros(DataType.DOUBLE, EXAMPLES, CLASSES);
    for (int row = 0; row < EXAMPLES; row++) {
      labels.putScalar(row, (long) (values[row * FEATURES] * CLASSES), 1);
    }
    return new DataSet(Nd4j.createFromArray(values).reshape(EXAMPLES, FEATURES), labels);
  }
}
