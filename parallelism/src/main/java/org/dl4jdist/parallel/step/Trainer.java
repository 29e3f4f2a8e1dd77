package org.dl4jdist.parallel.step;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.control.Survey;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.parallel.input.BatchRules.Purpose;
import org.dl4jdist.parallel.input.Dealer.Deal;
import org.dl4jdist.parallel.input.Fingerprint;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Listeners;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.optimizer.Update;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Epochs, batches and updates, in DL4J's order. Call its methods within {@link Session#call}. */
public final class Trainer {
  private final Session session;
  private final Setup setup;
  private final Network<?> network;
  private final Weights weights;
  private final Progress progress;
  private final Audience audience;
  private final int checkInterval;
  private final Log log;
  private final INDArray scoreParts = Vectors.zeros(DataType.DOUBLE, 2);
  private Saves saves = Saves.NONE;
  private long sinceCheck;
  private boolean unconstrained;
  private @Nullable Source stoppedIn;

  /**
   * Creates a trainer.
   *
   * @param checkInterval how many batches pass between checks that replicas are equal; 0 for none
   */
  public Trainer(Session session, int checkInterval) {
    this.session = session;
    this.checkInterval = checkInterval;
    setup = session.setup();
    network = setup.network();
    weights = session.weights();
    progress = session.progress();
    audience = new Audience(setup, weights);
    log = setup.world().settings().log(Log.Subsystem.TRAIN);
    setup.world().communicator().publish(Survey.STEP, progress::iteration);
    setup.world().communicator().publish(Survey.SAMPLES, progress::examples);
  }

  /** Returns the listeners that fire on every rank, to be added to. */
  public Collection<TrainingListener> listenersOnAllRanks() {
    return audience.onAllRanks();
  }

  /** Applies the last update's constraints, which follow its listeners unless one of them saves. */
  public void constrain() {
    if (unconstrained) {
      unconstrained = false;
      session.together(weights::constrain);
    }
  }

  /** Sets who saves checkpoints during training. */
  public void saveWith(Saves newSaves) {
    saves = newSaves;
  }

  /** Returns who saves checkpoints during training. */
  public Saves saves() {
    return saves;
  }

  /** Trains for some more epochs; or, in a resumable run, until so many are done. */
  public void fit(Source source, int epochs, Sharing sharing) {
    if (epochs < 1) {
      throw new IllegalArgumentException("The number of epochs must be positive, not " + epochs);
    }
    startEpochs(source, sharing);
    int last = progress.epochsAreTotals() ? epochs : Math.addExact(progress.epoch(), epochs);
    if (progress.epoch() >= last && setup.world().rank() == 0) {
      log.warn(
          "There is nothing to train: {} epochs are done, and fit asks for {} in total",
          progress.epoch(),
          last);
    }
    while (progress.epoch() < last && !progress.stopped()) {
      epoch(source, sharing, progress.epoch() + 1 < last);
    }
    setup.spans().fitDone();
    saves.afterFit();
  }

  /** Trains for one epoch, or for the rest of one that was broken off. */
  public void fit(Source source, Sharing sharing) {
    startEpochs(source, sharing);
    epoch(source, sharing, false);
    setup.spans().fitDone();
    saves.afterFit();
  }

  /** Trains on one batch, which is in no epoch. */
  public void fit(Supplier<@Nullable Batch> batch, Sharing sharing) {
    session.together(audience::requireUsable);
    trainOnNext(batch, sharing, false);
    setup.spans().fitDone();
  }

  private void startEpochs(Source source, Sharing sharing) {
    boolean goingOn = stoppedIn != null && hasSameData(source, stoppedIn, sharing);
    stoppedIn = null;
    progress.startEpochs(goingOn);
  }

  /** Looks within a deal, so that only ranks that read do, and all hear if an iterator throws. */
  private boolean hasSameData(Source source, Source stopped, Sharing sharing) {
    AtomicBoolean same = new AtomicBoolean(true);
    Supplier<@Nullable Batch> look =
        () -> {
          same.set(source.goOnFrom(stopped, progress.epoch()));
          return null;
        };
    session.deal(look, sharing, Purpose.FIT, 0, 0);
    return !setup.world().allGatherStrings(same.toString()).contains("false");
  }

  private void epoch(Source source, Sharing sharing, boolean more) {
    session.together(audience::requireUsable);
    session.together(() -> audience.tell(Listeners::epochStarted));
    trainOnRest(source, sharing, more);
    if (progress.stopped()) {
      stoppedIn = source;
      return;
    }
    long loads = progress.loads();
    session.together(() -> audience.tell(Listeners::epochEnded));
    if (more && audience.wantsToStop()) {
      progress.requestStop();
    }
    if (progress.loads() == loads) {
      progress.epochDone();
      saves.afterEpoch();
    }
  }

  /** Trains on the epoch's remaining batches: if a listener loads a checkpoint, on that one's. */
  private void trainOnRest(Source source, Sharing sharing, boolean more) {
    long loads = progress.loads();
    var batches = source.epoch(progress.epoch(), progress.batch(), more, sharing);
    while (trainOnNext(batches, sharing, true)) {
      if (progress.loads() != loads) {
        loads = progress.loads();
        source.interrupt();
        batches = source.epoch(progress.epoch(), progress.batch(), more, sharing);
      }
    }
  }

  /** Returns false if there was no batch, or a rank has asked to stop. */
  private boolean trainOnNext(Supplier<@Nullable Batch> batches, Sharing sharing, boolean inEpoch) {
    long start = System.nanoTime();
    Deal deal = session.deal(batches, sharing, Purpose.FIT, progress.takeRequests(), checksum());
    long inputMillis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
    saves.beforeBatch(
        (deal.flags() & Progress.SAVE) != 0, (deal.flags() & Progress.TERMINATE) != 0);
    progress.stop((deal.flags() & Progress.STOP) != 0);
    if (progress.stopped() || deal.examples() == 0) {
      return false;
    }
    if (progress.examples() == 0) {
      log.info(
          "The first batch has {} examples in all, and this rank works on {} of them",
          deal.examples(),
          deal.share().examples());
    }
    progress.batchStarted(inEpoch);
    long loads = progress.loads();
    session.together(() -> train(deal, inputMillis));
    boolean stands = progress.loads() == loads;
    progress.batchDone(deal.examples(), stands);
    setup.spans().batchDone(deal.examples(), progress.score());
    sinceCheck++;
    if (stands) {
      saves.afterBatch();
    }
    return true;
  }

  private long checksum() {
    if (checkInterval == 0 || sinceCheck < checkInterval || setup.mesh().size(Setup.DATA) == 1) {
      return 0;
    }
    sinceCheck = 0;
    return Fingerprint.ofAll(weights.replicated());
  }

  private void train(Deal deal, long inputMillis) {
    audience.tell(listeners -> listeners.stepStarted(deal.examples(), deal.known(), inputMillis));
    int length = network.rules().segmentLength();
    if (length == 0) {
      update(deal.share(), deal.examples(), Pass.WHOLE_SERIES);
      return;
    }
    long ownSteps = deal.share().timeSteps();
    long loads = progress.loads();
    long segments = (deal.timeSteps() + length - 1) / length;
    for (int segment = 0; segment < segments && progress.loads() == loads; segment++) {
      long from = (long) segment * length;
      Batch part =
          from < ownSteps
              ? deal.share().timeSteps(from, Math.min(ownSteps, from + length))
              : Batch.EMPTY;
      update(part, deal.examples(), segment);
    }
  }

  /** One step: passes, score, update, listeners, constraints. */
  private void update(Batch share, long examples, int segment) {
    int iteration = progress.iteration();
    int epoch = progress.epoch();
    double loss = session.pass(share, true, examples, segment, audience::forwardDone);
    scoreParts.putScalar(0, setup.mesh().coordinate(Setup.TENSOR) == 0 ? loss : 0);
    scoreParts.putScalar(1, Optimizer.regularizationScore(scoredHoldings(), iteration, epoch));
    Work scoring = setup.world().allReduceAsync(scoreParts);
    if (audience.readsGradients()) {
      weights.exposeGradients();
      awaitScore(scoring, examples);
      audience.tell(Listeners::backwardDone);
    }
    double divisor = network.rules().averagesGradient() ? examples : 1;
    boolean updated = weights.update(new Update(iteration, epoch, divisor, 1));
    progress.stepDone(awaitScore(scoring, examples), updated);
    if (!updated) {
      if (setup.world().rank() == 0) {
        log.warn("Skipped a step at iteration {}: its gradient is not finite", iteration);
      }
      return;
    }
    unconstrained = true;
    progress.announceStep(() -> audience.tell(Listeners::iterationDone));
    constrain();
  }

  private double awaitScore(Work scoring, long examples) {
    long start = setup.spans().start();
    scoring.await();
    // A stage that is done before the others sits out the pipeline's drain here.
    Spans.Kind kind = setup.isPipelined() ? Spans.Kind.BUBBLE : Spans.Kind.WAIT;
    setup.spans().end(kind, "score", Spans.WHOLE_STEP, start);
    return network.setScore(scoreParts.getDouble(0), scoreParts.getDouble(1), examples);
  }

  private List<Holding> scoredHoldings() {
    return weights.holdings().stream()
        .filter(holding -> network.scoresRegularizationOf(holding.parameter()))
        .toList();
  }
}
