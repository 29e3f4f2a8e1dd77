package org.dl4jdist.parallel.network;

import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** DL4J's {@link TrainingListener}s. */
final class StockListeners implements Listeners {
  /** DL4J's listeners that read the network, by simple name, and the least that breaks each. */
  private static final Map<String, Network.Sharded> BROKEN_BY =
      Map.of(
          "CheckpointListener", Network.Sharded.UPDATER_STATE,
          "BaseStatsListener", Network.Sharded.UPDATER_STATE,
          "EvaluativeListener", Network.Sharded.EVERYTHING);

  private static final ClassValue<Boolean> READS_GRADIENTS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return Arrays.stream(type.getMethods())
              .filter(m -> Set.of("onGradientCalculation", "onBackwardPass").contains(m.getName()))
              .anyMatch(m -> m.getDeclaringClass() != BaseTrainingListener.class);
        }
      };

  private final StockNetwork<?> network;
  private final Supplier<Collection<TrainingListener>> listeners;

  StockListeners(StockNetwork<?> network, Supplier<Collection<TrainingListener>> listeners) {
    this.network = network;
    this.listeners = listeners;
  }

  @Override
  public void add(List<TrainingListener> more) {
    listeners.get().addAll(more);
  }

  @Override
  public boolean isEmpty() {
    return listeners.get().isEmpty();
  }

  @Override
  public boolean readGradients() {
    return listeners.get().stream().anyMatch(listener -> READS_GRADIENTS.get(listener.getClass()));
  }

  @Override
  public void requireUsable(Network.Sharded sharded) {
    for (TrainingListener listener : listeners.get()) {
      for (Class<?> type = listener.getClass(); type != null; type = type.getSuperclass()) {
        Network.Sharded least = BROKEN_BY.get(type.getSimpleName());
        if (least != null && sharded.compareTo(least) >= 0) {
          throw new IllegalStateException(
              listener.getClass().getName()
                  + " reads state that this strategy shards, so it cannot work. Remove it and call"
                  + " model.evaluate, model.save or model.saveCheckpoint on all ranks, or use plain"
                  + " data parallelism.");
        }
      }
    }
  }

  @Override
  public void epochStarted() {
    tell(listener -> listener.onEpochStart(network.model()));
  }

  @Override
  public void stepStarted(long examples, Batch known, long inputMillis) {
    // Listeners take the batch size from the network's input, so it must have that many rows.
    network.show(
        known.examples() == examples
            ? known
            : new Batch(List.of(Nd4j.zeros(examples, 1)), List.of(), List.of(), List.of()),
        inputMillis);
  }

  @Override
  public void forwardDone(Map<String, Activation> edges) {
    Map<String, INDArray> values = new LinkedHashMap<>();
    edges.forEach((name, edge) -> values.put(name, edge.values()));
    tell(listener -> network.showActivations(listener, values));
  }

  @Override
  public void backwardDone() {
    if (readGradients()) {
      network.showGradients();
      tell(listener -> listener.onBackwardPass(network.model()));
      tell(listener -> listener.onGradientCalculation(network.model()));
    }
  }

  @Override
  public void iterationDone() {
    tell(l -> l.iterationDone(network.model(), network.iteration(), network.epoch()));
  }

  @Override
  public void epochEnded() {
    tell(listener -> listener.onEpochEnd(network.model()));
  }

  private void tell(Consumer<TrainingListener> event) {
    List.copyOf(listeners.get()).forEach(event);
  }
}
