package org.dl4jdist.parallel.step;

import java.util.function.Supplier;
import org.dl4jdist.parallel.input.BatchRules;
import org.dl4jdist.parallel.input.BatchRules.Purpose;
import org.dl4jdist.parallel.input.Dealer;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Pass;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * One rank's hold on a wrapped model, from {@code wrap} to {@code close}: the parts that training
 * and inference share, and what happens to them when something fails.
 */
public final class Session implements AutoCloseable {
  private final Setup setup;
  private final Weights weights;
  private final Step step;
  private final Dealer dealer;
  private final Progress progress;
  private boolean claimed;
  private boolean closed;
  private @Nullable Throwable failure;

  /**
   * Fills the weights from rank 0 and takes the network over. This is a collective.
   *
   * @param recompute whether to trade a second forward pass for the memory of activations
   */
  public Session(Setup setup, Weights weights, boolean recompute) {
    this.setup = setup;
    this.weights = weights;
    Network<?> network = setup.network();
    step = new Step(setup, weights, recompute);
    boolean divided = setup.mesh().size(Setup.DATA) > 1 || setup.layout().microBatches() > 1;
    boolean truncated = network.rules().segmentLength() > 0;
    dealer =
        new Dealer(
            setup.mesh(), Setup.DATA, new BatchRules(setup.layout().graph(), divided, truncated));
    progress = new Progress(network, setup.seed());
    Startup.fill(setup, weights.holdings());
    weights.holdingsChanged();
    Startup.adoptRandom(setup.world());
    claim();
  }

  /** Returns what the step was built from. */
  public Setup setup() {
    return setup;
  }

  /** Returns where the parameters live. */
  public Weights weights() {
    return weights;
  }

  /** Returns the counters. */
  public Progress progress() {
    return progress;
  }

  /**
   * Runs one of the model's collective methods, outside any workspace. If it throws, a replicated
   * network is the user's again until the next call.
   *
   * @throws IllegalStateException at once, if the model or its network is closed, or this is a
   *     rank-0 listener
   */
  public <T> T call(Supplier<T> method) {
    if (closed || failure != null) {
      throw new IllegalStateException(
          closed ? "This model is closed" : "This model failed in the middle of a step", failure);
    }
    // The units hold addresses, so ND4J would not notice.
    if (weights.replicated().stream().anyMatch(INDArray::wasClosed)) {
      throw new IllegalStateException(
          "The network was closed while it was wrapped. Close the model first.");
    }
    setup.world().communicator();
    claim();
    try {
      return Arena.outside(method);
    } catch (RuntimeException | Error e) {
      if (weights.sharded() == Network.Sharded.NOTHING) {
        release();
      }
      throw e;
    }
  }

  /** As {@link #call}, with no result. */
  public void run(Runnable method) {
    call(
        () -> {
          method.run();
          return true;
        });
  }

  /** Runs work during which the others cannot be told of a failure but by ending the job. */
  public void together(Runnable work) {
    try {
      work.run();
    } catch (RuntimeException | Error e) {
      if (setup.world().size() > 1) {
        failure = e;
        setup.world().abort(e);
      }
      throw e;
    }
  }

  Dealer.Deal deal(
      Supplier<@Nullable Batch> source,
      Sharing sharing,
      Purpose purpose,
      long flags,
      long checksum) {
    long start = setup.spans().start();
    Dealer.Deal deal =
        dealer.next(
            () -> read(source),
            sharing,
            purpose,
            new Dealer.Report(progress.iteration(), flags, checksum));
    Spans.Kind kind = purpose == Purpose.FIT ? Spans.Kind.OPENING : Spans.Kind.WAIT;
    setup.spans().end(kind, "opening", Spans.WHOLE_STEP, start);
    return deal;
  }

  private @Nullable Batch read(Supplier<@Nullable Batch> source) {
    long start = setup.spans().start();
    Batch batch = source.get();
    setup.spans().end(Spans.Kind.INPUT, "batch", Spans.WHOLE_STEP, start);
    return batch;
  }

  /** Runs a share through the units, and returns this rank's part of the loss. */
  double pass(Batch share, boolean training, long examples, int segment, Step.Observer observer) {
    Pass.Step facts =
        new Pass.Step(
            training,
            examples,
            segment,
            progress.iteration(),
            progress.epoch(),
            progress.seed(),
            setup.dataRank());
    return step.run(share, facts, observer);
  }

  private void claim() {
    if (!claimed) {
      setup.network().claim(weights.sharded());
      claimed = true;
    }
  }

  private void release() {
    setup.network().release();
    claimed = false;
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      release();
      try {
        // No collective may be running on memory that is given back.
        setup.mesh().close();
      } finally {
        weights.close();
        step.free();
      }
    }
  }
}
