package org.dl4jdist.spark;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.util.ModelSerializer;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.group.ProcessGroup;
import scala.Function1;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag;

/**
 * Trains one network on the partitions of an RDD. Spark only places the ranks and feeds them;
 * gradients go from executor to executor, never through the driver.
 *
 * <pre>{@code
 * MultiLayerNetwork trained = SparkTraining.train(batches, (world, partition) -> {
 *   try (var model = DistributedModel.wrap(new MultiLayerNetwork(configuration()), world)) {
 *     model.fitLocal(new IteratorDataSetIterator(partition, 128));
 *     return model.gather();
 *   }
 * });
 * }</pre>
 */
public final class SparkTraining {
  private SparkTraining() {}

  /**
   * What each task does. Spark serializes it, so it must hold only what can be.
   *
   * @param <T> the type of the RDD's records
   * @param <M> MultiLayerNetwork or ComputationGraph
   */
  @FunctionalInterface
  public interface TrainingFunction<T, M extends Model> extends Serializable {
    /** Trains as one rank, and returns the network. Rank 0's goes to the driver. */
    M train(ProcessGroup world, Iterator<T> partition) throws Exception;
  }

  /** The network as a stock DL4J file, and which kind it is. */
  private record Trained(boolean graph, byte[] file) implements Serializable {
    static Trained of(Model network) throws IOException {
      var file = new ByteArrayOutputStream();
      ModelSerializer.writeModel(network, file, true);
      return new Trained(network instanceof ComputationGraph, file.toByteArray());
    }

    Model restore() throws IOException {
      var in = new ByteArrayInputStream(file);
      return graph
          ? ModelSerializer.restoreComputationGraph(in, true)
          : ModelSerializer.restoreMultiLayerNetwork(in, true);
    }
  }

  /**
   * Runs {@code function} as a barrier stage with one rank for each partition of {@code data}. The
   * cluster needs a free slot for each. Settings come from the executors' environment.
   *
   * @return the trained network, with its updater state
   */
  @SuppressWarnings("unchecked") // Restored as what was saved.
  public static <T, M extends Model> M train(JavaRDD<T> data, TrainingFunction<T, M> function) {
    if (data.getNumPartitions() == 0) {
      throw new IllegalArgumentException("The RDD has no partition, so there would be no rank");
    }
    var task = new Task<>(function, UUID.randomUUID().toString());
    ClassTag<Trained> tag = scala.reflect.ClassTag$.MODULE$.apply(Trained.class);
    List<Trained> results =
        data.rdd().barrier().mapPartitions(task, false, tag).toJavaRDD().collect();
    try {
      return (M) results.get(0).restore();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private record Task<T>(TrainingFunction<T, ?> function, String token)
      implements Function1<scala.collection.Iterator<T>, scala.collection.Iterator<Trained>>,
          Serializable {

    @Override
    public scala.collection.Iterator<Trained> apply(scala.collection.Iterator<T> partition) {
      Settings settings = settings(BarrierTaskContext.get());
      try (Communicator world = Backend.connect(settings)) {
        try {
          Model network =
              function.train(
                  ProcessGroup.of(world, settings), JavaConverters.asJavaIterator(partition));
          List<Trained> result = settings.rank() == 0 ? List.of(Trained.of(network)) : List.of();
          return JavaConverters.asScalaIterator(result.iterator());
        } catch (RuntimeException | Error failure) {
          world.abort(failure);
          throw failure;
        } catch (Exception failure) {
          world.abort(failure);
          throw new DistributedException("Rank " + settings.rank() + " threw " + failure, failure);
        }
      }
    }

    private Settings settings(BarrierTaskContext context) {
      List<String> hosts =
          Arrays.stream(context.getTaskInfos())
              .map(task -> task.address().replaceFirst(":\\d+$", ""))
              .toList();
      int rank = context.partitionId();
      String own = hosts.get(rank);
      return Settings.builder()
          .environment(System.getenv())
          .rank(rank)
          .size(hosts.size())
          .set("LOCAL_RANK", hosts.stream().limit(rank).filter(own::equals).count())
          .set("LOCAL_WORLD_SIZE", hosts.stream().filter(own::equals).count())
          .token(token)
          .store(new BarrierStore(context))
          .build();
    }

    /** Spark may log its functions, and the secret must stay out of logs. */
    @Override
    public String toString() {
      return "a dl4j-distributed rank";
    }
  }
}
