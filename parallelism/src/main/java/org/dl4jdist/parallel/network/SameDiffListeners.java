package org.dl4jdist.parallel.network;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.listeners.ListenerResponse;
import org.nd4j.autodiff.listeners.Loss;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.listeners.records.LossCurve;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** A SameDiff graph's own listeners. They hear of epochs and iterations, with the total loss. */
final class SameDiffListeners implements Listeners {
  private static final List<String> NAMES = List.of("total");

  private final SameDiffNetwork network;
  private MultiDataSet batch = new org.nd4j.linalg.dataset.MultiDataSet();
  private double lossSum;
  private long steps;
  private long epochStart;
  private boolean stop;

  /** Makes the graph's own {@code fit} throw. */
  static final class Guard extends BaseListener {
    @Override
    public boolean isActive(Operation operation) {
      return operation == Operation.TRAINING;
    }

    @Override
    public void operationStart(SameDiff graph, Operation operation) {
      throw new IllegalStateException(Claim.WRAPPED);
    }
  }

  SameDiffListeners(SameDiffNetwork network) {
    this.network = network;
  }

  static IllegalArgumentException wrongKind() {
    return new IllegalArgumentException(
        "A SameDiff graph takes no TrainingListener. Use the graph's own addListeners.");
  }

  private List<Listener> active() {
    return network.model().getListeners().stream()
        .filter(listener -> !(listener instanceof Guard) && listener.isActive(Operation.TRAINING))
        .toList();
  }

  private At at() {
    return At.builder()
        .epoch(network.epoch())
        .iteration(network.iteration())
        .operation(Operation.TRAINING)
        .build();
  }

  @Override
  public void add(List<TrainingListener> more) {
    throw wrongKind();
  }

  @Override
  public boolean isEmpty() {
    return active().isEmpty();
  }

  @Override
  public void epochStarted() {
    lossSum = 0;
    steps = 0;
    epochStart = System.nanoTime();
    active().forEach(listener -> listener.epochStart(network.model(), at()));
  }

  @Override
  public void stepStarted(long examples, Batch known, long inputMillis) {
    INDArray features = known.examples() == examples ? known.feature(0) : Nd4j.zeros(examples, 1);
    batch =
        new org.nd4j.linalg.dataset.MultiDataSet(
            features, known.examples() == examples ? known.label(0) : null);
    active()
        .forEach(listener -> listener.iterationStart(network.model(), at(), batch, inputMillis));
  }

  @Override
  public void iterationDone() {
    lossSum += network.score();
    steps++;
    Loss loss = new Loss(NAMES, new double[] {network.score()});
    active().forEach(listener -> listener.iterationDone(network.model(), at(), batch, loss));
  }

  @Override
  public void epochEnded() {
    LossCurve curve = new LossCurve(new double[] {lossSum / steps}, NAMES);
    long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - epochStart);
    stop = false;
    for (Listener listener : active()) {
      stop |= listener.epochEnd(network.model(), at(), curve, millis) == ListenerResponse.STOP;
    }
  }

  @Override
  public boolean wantsToStop() {
    return stop;
  }
}
