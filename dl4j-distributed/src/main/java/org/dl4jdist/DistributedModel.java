package org.dl4jdist;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import org.deeplearning4j.earlystopping.EarlyStoppingConfiguration;
import org.deeplearning4j.earlystopping.EarlyStoppingResult;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.report.RunReport;
import org.dl4jdist.report.Tracer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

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
 * @param <M> MultiLayerNetwork, ComputationGraph or SameDiff
 */
public final class DistributedModel<M> extends SavingMethods implements AutoCloseable {
  private final Network<M> network;
  private final Strategy strategy;
  private final Spans.Switch spans;
  private @Nullable Tracer tracer;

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
          var model = new DistributedModel<>(described, session, strategy, spans);
          model.traceIfAsked();
          return model;
        });
  }

  private void traceIfAsked() {
    String own = group().settings().get(Variable.TRACE).map(Path::toString).orElse("");
    String file = group().broadcastString(own, 0);
    try {
      if (!file.isEmpty()) {
        startTracing(Path.of(file));
      }
    } catch (UncheckedIOException refusal) {
      close();
      throw refusal;
    }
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

  /**
   * Trains until one of the configuration's conditions holds. Rank 0 scores, decides and saves, and
   * every rank gets the same result and best model. An exception is thrown, not made a result.
   */
  @SuppressWarnings("unchecked") // The configuration is for the wrapped network's class.
  public <T extends Model> EarlyStoppingResult<T> fit(
      EarlyStoppingConfiguration<T> configuration, @Nullable DataSetIterator iterator) {
    return new EarlyStopping<>((DistributedModel<T>) this, configuration).run(() -> fit(iterator));
  }

  /** As {@link #fit(EarlyStoppingConfiguration, DataSetIterator)}. */
  @SuppressWarnings("unchecked") // As above.
  public <T extends Model> EarlyStoppingResult<T> fit(
      EarlyStoppingConfiguration<T> configuration, @Nullable MultiDataSetIterator iterator) {
    return new EarlyStopping<>((DistributedModel<T>) this, configuration).run(() -> fit(iterator));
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
   * call this, and so may a listener. Fitting the same data again goes on with that batch; other
   * data starts from its first. It ends {@code pretrain} likewise.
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
   * Returns a new, plain network with all parameters, updater state and counters, on every rank.
   */
  public M gather() {
    return session().call(() -> WholeModel.gather(network, session()).model());
  }

  /**
   * Records all ranks' steps from now on, as {@code DL4J_DIST_TRACE} does. Rank 0 writes them as a
   * Chrome trace, and a report beside it whose name ends in {@code .html}. The files are up to date
   * after {@link #report}, after {@link #close}, and when the JVM exits.
   *
   * @throws IOException at once and on every rank, if the file cannot be written
   */
  public void trace(Path file) throws IOException {
    withFiles(() -> startTracing(file));
  }

  /** As {@link #trace(Path)}, with no files: the figures are for {@link #report} alone. */
  public void trace() {
    if (tracer == null) {
      session().run(() -> startTracing(null));
    }
  }

  private Tracer startTracing(@Nullable Path file) {
    endTracing();
    tracer = new Tracer(group(), strategy.toString(), file);
    spans.to(tracer);
    return tracer;
  }

  private void endTracing() {
    if (tracer != null) {
      spans.to(Spans.OFF);
      tracer.close();
      tracer = null;
    }
  }

  /**
   * Returns the figures of the steps since tracing began, on every rank.
   *
   * @throws IllegalStateException if the model is not being traced
   */
  public RunReport report() {
    if (tracer == null) {
      throw new IllegalStateException("Nothing is traced. Call trace() before fit and report.");
    }
    return session().call(tracer::report);
  }

  /** Gives the network back, and leaves the group open. A replicated network is ordinary again. */
  @Override
  public void close() {
    try {
      endSaving();
    } finally {
      endTracing();
      session().close();
    }
  }
}
