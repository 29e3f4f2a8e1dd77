package org.dl4jdist;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.deeplearning4j.earlystopping.EarlyStoppingConfiguration;
import org.deeplearning4j.earlystopping.EarlyStoppingResult;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.checkpoint.AutoSave;
import org.dl4jdist.checkpoint.CheckpointInfo;
import org.dl4jdist.checkpoint.CheckpointPolicy;
import org.dl4jdist.checkpoint.Checkpoints;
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
 * @param <M> MultiLayerNetwork, ComputationGraph or SameDiff
 */
public final class DistributedModel<M> extends TrainingMethods implements AutoCloseable {
  private final Network<M> network;
  private final Strategy strategy;
  private final Spans.Switch spans;
  private final Checkpoints checkpoints;
  private @Nullable AutoSave autoSave;
  private @Nullable Tracer tracer;
  private @Nullable Normalizer<?> normalizer;

  private DistributedModel(
      Network<M> network, Session session, Strategy strategy, Spans.Switch spans) {
    super(session, strategy);
    this.network = network;
    this.strategy = strategy;
    this.spans = spans;
    checkpoints = new Checkpoints(session.setup().world(), new SavedState(this));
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
   * call this, and so may a listener. Fitting the same iterator again goes on with that batch;
   * another starts from its first. It ends {@code pretrain} likewise.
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
      throw Objects.requireNonNull(failure.getCause());
    }
  }

  /** As {@link #save(Path)}. */
  public void save(File file) throws IOException {
    save(file.toPath());
  }

  /**
   * Adds a checkpoint under a folder that all ranks share. Each rank writes its part. It opens
   * under any strategy, on any number of ranks.
   *
   * @return the checkpoint's own folder, which is complete and on disk
   * @throws IOException on every rank; earlier checkpoints stand, and training can go on
   */
  public Path saveCheckpoint(Path folder) throws IOException {
    return saveCheckpoint(CheckpointPolicy.in(folder));
  }

  /** As {@link #saveCheckpoint(Path)}, and then deletes what the policy does not keep. */
  public Path saveCheckpoint(CheckpointPolicy policy) throws IOException {
    return saving(() -> checkpoints.save(policy));
  }

  /**
   * Copies this rank's part in memory, and writes it while training goes on. The next save, load or
   * {@code close} waits for it and throws its failure. Close the model before its group.
   */
  public CompletableFuture<Path> saveCheckpointAsync(CheckpointPolicy policy) throws IOException {
    return saving(() -> checkpoints.saveInBackground(policy));
  }

  /**
   * Loads parameters, updater state, counters, normalizer and {@link #checkpointValues}. If the
   * save was in mid-epoch, the next {@code fit} of an iterator leaves out the batches that were
   * done.
   *
   * @param folder a checkpoint's own, or a folder of them, of which the newest is taken
   * @throws IOException on every rank, if there is none, a file is damaged, or it is another
   *     model's; the model then is as it was
   */
  public CheckpointInfo loadCheckpoint(Path folder) throws IOException {
    return withFiles(() -> checkpoints.load(folder));
  }

  /**
   * As {@link #resumeOrStart(CheckpointPolicy)}, saving after every epoch and keeping the last two.
   */
  public Optional<CheckpointInfo> resumeOrStart(Path folder) throws IOException {
    return resumeOrStart(CheckpointPolicy.in(folder).everyEpochs(1).keepLast(2));
  }

  /**
   * Makes the run one that can be started again: loads the folder's newest checkpoint if it has
   * one, and saves from now on as the policy says, and on SIGTERM. Afterwards {@code fit(iterator,
   * 5)} ends at epoch 5 in total. A save that fails is an {@link UncheckedIOException} from {@code
   * fit}.
   *
   * @return what was loaded, or nothing at a fresh start
   */
  public Optional<CheckpointInfo> resumeOrStart(CheckpointPolicy policy) throws IOException {
    return withFiles(
        () -> {
          Optional<CheckpointInfo> loaded = checkpoints.loadIfPresent(policy.folder());
          endAutoSave();
          autoSave = new AutoSave(group(), checkpoints, session().progress(), policy);
          trainer().saveWith(autoSave);
          session().progress().countEpochsAsTotals();
          return loaded;
        });
  }

  /** Returns a map for values of your own. A checkpoint holds rank 0's, and a load replaces all. */
  public Map<String, String> checkpointValues() {
    return checkpoints.values();
  }

  private interface FileTask<T> {
    T run() throws IOException;
  }

  private <T> T saving(FileTask<T> save) throws IOException {
    session().run(trainer()::constrain);
    return withFiles(save);
  }

  private <T> T withFiles(FileTask<T> task) throws IOException {
    try {
      return session()
          .call(
              () -> {
                try {
                  return task.run();
                } catch (IOException failure) {
                  throw new UncheckedIOException(failure);
                }
              });
    } catch (UncheckedIOException failure) {
      throw Objects.requireNonNull(failure.getCause());
    }
  }

  private void endAutoSave() {
    if (autoSave != null) {
      autoSave.end();
    }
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
      checkpoints.close();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    } finally {
      endAutoSave();
      endTracing();
      session().close();
    }
  }
}
