package org.dl4jdist.parallel.step;

import java.util.Collection;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.dl4jdist.collectives.control.Survey;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.parallel.input.BatchRules.Purpose;
import org.dl4jdist.parallel.input.Dealer.Deal;
import org.dl4jdist.parallel.input.Fingerprint;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Listeners;
import org.jspecify.annotations.Nullable;

/**
 * Epochs and batches, and stopping and going on in them. Call its methods within {@link
 * Session#call}.
 */
public final class Trainer {
  private final Session session;
  private final Setup setup;
  private final Progress progress;
  private final Audience audience;
  private final Descent descent;
  private final int checkInterval;
  private final Log log;
  private Saves saves = Saves.NONE;
  private long sinceCheck;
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
    progress = session.progress();
    audience = new Audience(setup, session.weights());
    descent = new Descent(session, audience);
    log = setup.log();
    setup.world().communicator().publish(Survey.STEP, progress::iteration);
    setup.world().communicator().publish(Survey.SAMPLES, progress::examples);
  }

  /** Returns the listeners that fire on every rank, to be added to. */
  public Collection<TrainingListener> listenersOnAllRanks() {
    return audience.onAllRanks();
  }

  /** Applies the last update's constraints, which follow its listeners unless one of them saves. */
  public void constrain() {
    descent.constrain();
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
    session.together(() -> descent.train(deal, inputMillis));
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
    return Fingerprint.ofAll(session.weights().replicated());
  }
}
