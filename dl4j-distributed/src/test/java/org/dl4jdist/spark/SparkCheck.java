package org.dl4jdist.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.deeplearning4j.datasets.iterator.IteratorDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** The Spark application that .ci/parts/spark submits to two executor JVMs. */
public final class SparkCheck {
  private static final int STEPS = 20;

  private SparkCheck() {}

  public static void main(String[] args) {
    int status = 1;
    try (var spark = new JavaSparkContext(new SparkConf().setAppName("check"))) {
      check(spark);
      status = 0;
    } catch (RuntimeException | AssertionError e) {
      e.printStackTrace();
    } finally {
      // Before 3.5.7, a barrier leaves a thread behind that keeps the driver alive.
      System.exit(status);
    }
  }

  private static void check(JavaSparkContext spark) {
    List<DataSet> examples =
        IntStream.rangeClosed(0, 2 * STEPS).mapToObj(SparkCheck::example).toList();
    JavaRDD<DataSet> data = spark.parallelize(new ArrayList<>(examples), 2);
    MultiLayerNetwork trained =
        SparkTraining.train(
            data,
            (world, partition) -> {
              assertThat(world.allGatherStrings("" + ProcessHandle.current().pid()))
                  .hasSize(2)
                  .doesNotHaveDuplicates();
              try (var model = DistributedModel.wrap(network(), world)) {
                model.fitLocal(new IteratorDataSetIterator(partition, 1));
                return model.gather();
              }
            });

    MultiLayerNetwork plain = network();
    for (int step = 0; step < STEPS; step++) {
      plain.fit(DataSet.merge(List.of(examples.get(step), examples.get(STEPS + step))));
    }
    // The second partition is longer, and its rank takes the last step alone.
    plain.fit(examples.get(2 * STEPS));
    assertThat(trained.params().distance1(plain.params())).isLessThan(1e-9);
    assertThat(trained.updaterState().distance1(plain.updaterState())).isLessThan(1e-9);
    System.out.println("Training under Spark equals one process");

    assertThatThrownBy(
            () ->
                SparkTraining.train(
                    data,
                    (world, partition) -> {
                      if (world.rank() == 1) {
                        throw new IllegalStateException("a bad record");
                      }
                      world.barrier();
                      return network();
                    }))
        .hasStackTraceContaining("a bad record");
  }

  private static DataSet example(int seed) {
    double[] features = new Random(seed).doubles(4).toArray();
    double[] label = {seed % 2, 1 - seed % 2};
    return new DataSet(
        Nd4j.createFromArray(new double[][] {features}),
        Nd4j.createFromArray(new double[][] {label}));
  }

  private static MultiLayerNetwork network() {
    var network =
        new MultiLayerNetwork(
            new NeuralNetConfiguration.Builder()
                .seed(1)
                .dataType(DataType.DOUBLE)
                .updater(new Adam(0.01))
                .list()
                .layer(new DenseLayer.Builder().nIn(4).nOut(8).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder().nIn(8).nOut(2).build())
                .build());
    network.init();
    return network;
  }
}
