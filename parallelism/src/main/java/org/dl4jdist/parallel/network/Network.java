package org.dl4jdist.parallel.network;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.ShardData;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/**
 * The user's model, as training needs it.
 *
 * @param <M> the model's own type
 */
public interface Network<M> {
  /**
   * Describes a model. This allocates no more than one layer's parameters at a time.
   *
   * @throws IllegalArgumentException if it is not a model that can be trained here, saying why
   */
  @SuppressWarnings("unchecked") // Each branch is for M's own class.
  static <M> Network<M> of(M model) {
    if (model instanceof MultiLayerNetwork network) {
      return (Network<M>) new SequentialNetwork(network);
    }
    if (model instanceof ComputationGraph graph) {
      return (Network<M>) new GraphNetwork(graph);
    }
    if (model instanceof SameDiff graph) {
      return (Network<M>) new SameDiffNetwork(graph);
    }
    throw new IllegalArgumentException(
        "Only a MultiLayerNetwork, a ComputationGraph or a SameDiff can be wrapped, not "
            + model.getClass().getName());
  }

  /** Which of the model's state is no longer in it. */
  enum Sharded {
    NOTHING,
    UPDATER_STATE,
    EVERYTHING
  }

  /**
   * The model's own settings for training.
   *
   * @param averagesGradient whether gradients are divided by the number of examples
   * @param segmentLength the time steps of one update under truncated backpropagation, or 0
   */
  record Rules(DataType type, long seed, boolean averagesGradient, int segmentLength) {}

  /** Returns the user's object. */
  M model();

  /** Returns the model's settings. */
  Rules rules();

  /** Returns the model as units that compute what DL4J does on whatever examples they get. */
  UnitGraph graph();

  /** Returns every parameter, in the order of the units and of {@link #flatParameters}. */
  default List<Parameter> parameters() {
    return graph().units().stream().flatMap(u -> u.slots().stream()).map(Slot::parameter).toList();
  }

  /** Returns a text for each layer, in order, that is equal on ranks that have the same model. */
  Map<String, String> description();

  /** Returns whether the model has values for its parameters. */
  boolean isInitialized();

  /** Returns whether the model has made its updater state, which DL4J does on first use. */
  boolean hasUpdaterState();

  /**
   * Gives each parameter the values that {@code init()} would, one unit at a time. The memory is
   * used again after the receiver returns.
   */
  void initialValues(long seed, Consumer<ShardData> receiver);

  /** Returns the model's own parameters as one vector, initialising the model if need be. */
  INDArray flatParameters();

  /** Returns the model's own gradients, laid out as {@link #flatParameters}. */
  INDArray flatGradients();

  /**
   * Returns views of the model's own parameters and updater state. The list is the same object
   * until the model replaces its updater, as {@code setLearningRate} does.
   */
  List<Holding> holdings();

  /** Applies the layers' constraints to the model's own parameters. */
  default void constrain() {}

  /** Returns the number of updates so far. */
  int iteration();

  /** Returns the number of finished epochs. */
  int epoch();

  /** Sets the model's counters. */
  void setCounters(int iteration, int epoch);

  /** Returns whether DL4J's score includes the regularization of a parameter. */
  default boolean scoresRegularizationOf(Parameter parameter) {
    return true;
  }

  /** Sets and returns the model's score, from the sums over all ranks. */
  double setScore(double loss, double regularization, long examples);

  /** Returns the listeners that are set on the model, now or later. */
  Listeners listeners();

  /** Returns other listeners of this model; the collection is read at each event. */
  default Listeners listeners(Collection<TrainingListener> others) {
    return new Listeners() {
      @Override
      public boolean isEmpty() {
        return true;
      }

      @Override
      public void requireUsable(Sharded sharded) {
        if (!others.isEmpty()) {
          throw SameDiffListeners.wrongKind();
        }
      }
    };
  }

  /**
   * Takes the model over: its own {@code fit} throws from now on, and so does any use of what is
   * sharded, whose memory is given up.
   *
   * @throws IllegalStateException if it has been claimed already
   */
  void claim(Sharded sharded);

  /** Gives the model back. If nothing was sharded, it is an ordinary model again. */
  void release();

  /** Returns a new, initialised model with this one's configuration and counters, and zeros. */
  Network<M> blankCopy();

  /** Writes the model in its stock format, with updater state. */
  void write(Path file, @Nullable Normalizer<?> normalizer) throws IOException;
}
