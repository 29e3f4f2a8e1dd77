package org.dl4jdist.parallel.step;

import java.util.List;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.parallel.input.Dealer.Deal;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Listeners;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.optimizer.Update;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Vectors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The updates that one batch makes, with their score and listeners, in DL4J's order. */
final class Descent {
  private final Session session;
  private final Setup setup;
  private final Network<?> network;
  private final Weights weights;
  private final Progress progress;
  private final Audience audience;
  private final INDArray scoreParts = Vectors.zeros(DataType.DOUBLE, 2);
  private boolean unconstrained;

  Descent(Session session, Audience audience) {
    this.session = session;
    this.audience = audience;
    setup = session.setup();
    network = setup.network();
    weights = session.weights();
    progress = session.progress();
  }

  /** Makes one step; or, under truncated BPTT, one for each segment. */
  void train(Deal deal, long inputMillis) {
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
        setup.log().warn("Skipped a step at iteration {}: its gradient is not finite", iteration);
      }
      return;
    }
    unconstrained = true;
    progress.announceStep(() -> audience.tell(Listeners::iterationDone));
    constrain();
  }

  void constrain() {
    if (unconstrained) {
      unconstrained = false;
      session.together(weights::constrain);
    }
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
