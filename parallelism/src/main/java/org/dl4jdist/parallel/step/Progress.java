package org.dl4jdist.parallel.step;

import java.util.concurrent.atomic.AtomicLong;
import org.dl4jdist.parallel.network.Network;

/**
 * How far training has come, and what has been asked of it. A checkpoint saves and restores this.
 */
public final class Progress {
  static final long STOP = 1;
  static final long SAVE = 2;
  static final long TERMINATE = 4;

  private final Network<?> network;
  private final AtomicLong examples = new AtomicLong();
  private AtomicLong requests = new AtomicLong();
  private long batch;
  private long seed;
  private boolean resumed;
  private boolean epochsAreTotals;
  private boolean stopped;
  private boolean stepUncounted;
  private boolean stepInEpoch;
  private long loads;
  private long skippedSteps;
  private double score;

  Progress(Network<?> network, long seed) {
    this.network = network;
    this.seed = seed;
  }

  /** Returns the number of updates so far. */
  public int iteration() {
    return network.iteration();
  }

  /** Returns the number of finished epochs. */
  public int epoch() {
    return network.epoch();
  }

  /** Returns the updates that the parameters have had, with one that listeners are hearing of. */
  public int updates() {
    return iteration() + (stepUncounted ? 1 : 0);
  }

  /** Returns the present epoch's batches that are done, with one that listeners are hearing of. */
  public long batch() {
    return batch + (stepUncounted && stepInEpoch ? 1 : 0);
  }

  /** Returns the seed of the random layers. */
  public long seed() {
    return seed;
  }

  /** Returns how many examples this model has trained on, over all ranks. Any thread may ask. */
  public long examples() {
    return examples.get();
  }

  /** Returns the last step's score. */
  public double score() {
    return score;
  }

  /** Returns how many steps were skipped because their gradient was not finite. */
  public long skippedSteps() {
    return skippedSteps;
  }

  /** Returns whether the last {@code fit} ended early, because a rank asked for that. */
  public boolean stopped() {
    return stopped;
  }

  /**
   * Goes on from a checkpoint. The next {@code fit} of an iterator leaves out the batches that are
   * done.
   */
  public void resume(int iteration, int epoch, long batchesDone, long newSeed) {
    network.setCounters(iteration, epoch);
    batch = batchesDone;
    seed = newSeed;
    resumed = true;
    stepUncounted = false;
    loads++;
  }

  /**
   * Makes {@code fit} take its number of epochs as a total from now on, as a resumable run needs.
   */
  public void countEpochsAsTotals() {
    epochsAreTotals = true;
  }

  /** Makes all ranks leave {@code fit} before their next batch. Any thread of any rank may ask. */
  public void requestStop() {
    requests.accumulateAndGet(STOP, (a, b) -> a | b);
  }

  /** Makes all ranks run their save action before their next batch, and before they stop. */
  public void requestSave() {
    requests.accumulateAndGet(SAVE, (a, b) -> a | b);
  }

  /**
   * Makes all ranks save before their next batch, and then throw. Any thread of any rank may ask.
   */
  public void requestTermination() {
    requests.accumulateAndGet(TERMINATE, (a, b) -> a | b);
  }

  /** Takes what is asked of another as asked of this one, as while pretraining a layer. */
  public void takeRequestsOf(Progress other) {
    requests = other.requests;
  }

  /** Shows another's last score, as after pretraining a layer. */
  public void adoptScore(Progress other) {
    score = other.score;
  }

  long takeRequests() {
    return requests.getAndSet(0);
  }

  /** Returns how often a checkpoint was loaded. A listener may do that in the middle of a batch. */
  long loads() {
    return loads;
  }

  boolean epochsAreTotals() {
    return epochsAreTotals;
  }

  /** Starts a {@code fit} of an iterator, perhaps over the data that the last was stopped in. */
  void startEpochs(boolean goingOn) {
    batch = resumed || goingOn ? batch : 0;
    stopped = false;
  }

  void stop(boolean now) {
    stopped = now;
  }

  void batchStarted(boolean inEpoch) {
    stepInEpoch = inEpoch;
  }

  /** Counts a step: as in DL4J, only after its listeners, of which one may save or load. */
  void announceStep(Runnable listeners) {
    stepUncounted = true;
    try {
      listeners.run();
      network.setCounters(updates(), epoch());
    } finally {
      stepUncounted = false;
    }
  }

  void stepDone(double newScore, boolean updated) {
    score = newScore;
    skippedSteps += updated ? 0 : 1;
  }

  /** A batch does not stand if a checkpoint was loaded over it. */
  void batchDone(long batchExamples, boolean stands) {
    examples.addAndGet(batchExamples);
    if (stands && stepInEpoch) {
      batch++;
      resumed = false;
    }
  }

  void epochDone() {
    batch = 0;
    network.setCounters(iteration(), epoch() + 1);
  }
}
