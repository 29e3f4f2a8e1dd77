package org.dl4jdist;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/**
 * A DL4J model that many ranks train together, with the result that one process would get.
 *
 * <pre>{@code
 * try (ProcessGroup world = ProcessGroup.init();
 *     var model = DistributedModel.wrap(net, world)) {
 *   model.fit(trainIterator, 5);
 *   Evaluation result = model.evaluate(testIterator);
 * }
 * }</pre>
 *
 * <p>All ranks call the same methods in the same order, each from one thread. {@code fit}, {@code
 * output} and {@code evaluate} take the same whole batches on every rank, and each rank works on
 * its share; under {@code data=rank0} what the other ranks pass is ignored, and may be null. The
 * methods that end in {@code Local} take this rank's own examples. Results are global, and on every
 * rank.
 *
 * @param <M> MultiLayerNetwork or ComputationGraph
 */
public final class DistributedModel<M> extends ModelMethods implements AutoCloseable {
  private final Network<M> network;
  private final Strategy strategy;
  private final Spans.Switch spans;
  private @Nullable Normalizer<?> normalizer;

  private DistributedModel(
      Network<M> network, Session session, Strategy strategy, Spans.Switch spans) {
    super(session, strategy);
    this.network = network;
    this.strategy = strategy;
    this.spans = spans;
  }

  /** Wraps a network for plain data parallelism. */
  public static <M> DistributedModel<M> wrap(M network, ProcessGroup group) {
    return wrap(network, group, Strategy.dataParallel());
  }

  /**
   * Wraps a network. Every rank starts from rank 0's parameters, updater state, counters and ND4J
   * generator. A network that was never initialised gets the values that {@code init()} would give.
   * Until the model is closed, the network's own {@code fit} throws.
   *
   * @throws IllegalArgumentException on every rank, if their networks or strategies differ, the
   *     strategy does not fit the group, or a layer cannot be trained exactly under it
   */
  public static <M> DistributedModel<M> wrap(M network, ProcessGroup group, Strategy strategy) {
    return Arena.outside(
        () -> {
          Network<M> described = Assembly.describe(network, group, strategy);
          Spans.Switch spans = new Spans.Switch();
          Session session = Assembly.open(described, group, strategy, spans);
          return new DistributedModel<>(described, session, strategy, spans);
        });
  }

  /** Returns the wrapped network. It is live while its state is replicated, and throws if not. */
  public M network() {
    return network.model();
  }

  /** Returns the ranks that train the model. */
  public ProcessGroup group() {
    return session().setup().world();
  }

  /** Returns the strategy. */
  public Strategy strategy() {
    return strategy;
  }

  /** Returns which share of the data this rank has. Tensor and pipeline peers have the same. */
  public int dataRank() {
    return session().setup().dataRank();
  }

  /** Returns the number of shares of the data. */
  public int dataRanks() {
    return session().setup().mesh().size(Setup.DATA);
  }

  /** Returns the last step's score over the whole batch. This is no collective. */
  public double score() {
    return session().progress().score();
  }

  /** Returns the number of updates so far. */
  public int iteration() {
    return network.iteration();
  }

  /** Returns the number of finished epochs. */
  public int epoch() {
    return network.epoch();
  }

  /** Returns how many steps {@code nonfinite=skip} has left out. */
  public long skippedSteps() {
    return session().progress().skippedSteps();
  }

  /**
   * Makes all ranks return from {@code fit} before their next batch. Any thread of any rank may
   * call this, and so may a listener. Fitting an iterator again goes on with that batch.
   */
  public void stop() {
    session().progress().requestStop();
  }

  /**
   * Adds listeners to the network, without initialising it. Like those that it has, they fire on
   * rank 0 alone, see global values, and must not call a collective.
   */
  public void addListeners(TrainingListener... listeners) {
    network.listeners().add(List.of(listeners));
  }

  /**
   * Adds listeners that fire on this rank, whichever it is. If all ranks add one, it may call
   * collectives.
   */
  public void addListenersOnAllRanks(TrainingListener... listeners) {
    trainer().listenersOnAllRanks().addAll(List.of(listeners));
  }

  /**
   * Sets the normalizer that saved files carry. As in DL4J, applying it to the data is the
   * iterator's job.
   */
  public void setNormalizer(@Nullable Normalizer<?> newNormalizer) {
    normalizer = newNormalizer;
  }

  /** Returns the normalizer that saved files carry. */
  public Optional<Normalizer<?>> normalizer() {
    return Optional.ofNullable(normalizer);
  }

  /**
   * Returns a new, plain network with all parameters, updater state and counters, on every rank.
   */
  public M gather() {
    return session().call(() -> WholeModel.gather(network, session()).model());
  }

  /**
   * Writes one stock DL4J file with updater state, from rank 0. A failure leaves an earlier file as
   * it was, and reaches every rank.
   */
  public void save(Path file) throws IOException {
    try {
      session().run(() -> WholeModel.save(network, session(), file, normalizer));
    } catch (UncheckedIOException failure) {
      throw new IOException(failure.getMessage(), failure);
    }
  }

  /** As {@link #save(Path)}. */
  public void save(File file) throws IOException {
    save(file.toPath());
  }

  /** Sends spans to a recorder from now on. */
  void recordSpans(Spans recorder) {
    spans.to(recorder);
  }

  /** Gives the network back, and leaves the group open. A replicated network is ordinary again. */
  @Override
  public void close() {
    session().close();
  }
}
