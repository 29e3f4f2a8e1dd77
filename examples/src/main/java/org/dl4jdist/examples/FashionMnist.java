package org.dl4jdist.examples;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.report.ProgressListener;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Trains a small MLP on Fashion-MNIST.
 *
 * <pre>bin/dl4j-dist run -n 2 org.dl4jdist.examples.FashionMnist</pre>
 */
@Command(name = "FashionMnist", showDefaultValues = true)
public final class FashionMnist {
  @Option(names = "--data", description = "A directory with the full set, in place of the sample.")
  private @Nullable Path data;

  @Option(names = "--epochs", description = "Passes over the training set.")
  private int epochs = 8;

  @Option(names = "--batch", description = "Examples in a step, over all ranks.")
  private int batch = 128;

  @Option(names = "--strategy", description = "How to divide the work, such as zero=3.")
  private String strategy = "";

  @Option(names = "--output", description = "Where to save the trained network.")
  private Path output = Path.of("fashion-mnist.zip");

  private FashionMnist() {}

  /** Runs one rank. */
  public static void main(String[] args) throws IOException {
    var example = new FashionMnist();
    if (Flags.read(example, args)) {
      example.train();
    }
  }

  private void train() throws IOException {
    // The group comes before any array, since it selects this rank's GPU.
    try (ProcessGroup world = ProcessGroup.init();
        var model = DistributedModel.wrap(network(), world, Strategy.parse(strategy))) {
      // Every rank reads the same batches, and works on its share of each.
      List<DataSet> train = FashionMnistData.train(data, batch);
      List<DataSet> test = FashionMnistData.test(data, batch);
      model.addListeners(new ProgressListener((long) epochs * train.size()));
      model.fit(new ExistingDataSetIterator(train), epochs);

      double accuracy = model.evaluate(new ExistingDataSetIterator(test)).accuracy();
      model.save(output);
      if (world.rank() == 0) {
        System.out.printf(Locale.ROOT, "saved %s%naccuracy %.4f%n", output, accuracy);
      }
    }
  }

  private static MultiLayerNetwork network() {
    return new MultiLayerNetwork(
        new NeuralNetConfiguration.Builder()
            .seed(1)
            .weightInit(WeightInit.RELU)
            .activation(Activation.RELU)
            .updater(new Adam(new ExponentialSchedule(ScheduleType.EPOCH, 2e-3, 0.8)))
            .list(
                new DenseLayer.Builder().nIn(FashionMnistData.PIXELS).nOut(256).build(),
                new DenseLayer.Builder().nIn(256).nOut(128).build(),
                new OutputLayer.Builder()
                    .nIn(128)
                    .nOut(FashionMnistData.CLASSES)
                    .activation(Activation.SOFTMAX)
                    .build())
            .build());
  }
}
