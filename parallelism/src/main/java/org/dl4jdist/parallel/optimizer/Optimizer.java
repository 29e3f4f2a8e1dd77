package org.dl4jdist.parallel.optimizer;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.regularization.Regularization;

/**
 * DL4J's update, applied to whatever parts of a model this rank holds.
 *
 * <p>It owns no state: values and updater state are in the holdings, and learning rates are read
 * from the rules' live updaters at every step. One thread uses it at a time.
 */
public final class Optimizer {

  /**
   * What the optimizer does beyond DL4J's rules.
   *
   * @param maxNorm the largest L2 norm of the whole model's gradient, after the layers' own
   *     normalisation; infinite for no clipping
   * @param skipNonFinite whether all ranks skip a step whose gradient has a NaN or an infinity
   * @param keepUpdates whether the gradients' memory ends up with what was subtracted, as it does
   *     in DL4J, for listeners that read it
   */
  public record Options(double maxNorm, boolean skipNonFinite, boolean keepUpdates) {
    /** DL4J's rules alone. */
    public static final Options DEFAULT = new Options(Double.POSITIVE_INFINITY, false, false);

    boolean clipsModel() {
      return maxNorm != Double.POSITIVE_INFINITY;
    }
  }

  private final List<Parameter> model;
  private final Peers peers;
  private final Options options;
  private final Norms norms;
  private final boolean needsNorms;
  private final Tiles tiles = new Tiles();

  /**
   * An optimizer for a model.
   *
   * @param model every parameter, held here or not, in the same order on all the peers
   * @param peers the ranks that together hold the model once
   * @throws IllegalArgumentException if an updater's state is not the same size for each element
   */
  public Optimizer(List<Parameter> model, Peers peers, Options options) {
    model.forEach(UpdaterState::requireElementWise);
    this.model = List.copyOf(model);
    this.peers = peers;
    this.options = options;
    norms = new Norms(this.model, peers, options);
    needsNorms = norms.areNeeded();
  }

  /**
   * Whether {@link #step} must get all of this rank's parts in one call, because a rule depends on
   * a norm. If not, it may be called for each bucket as its reduction ends. The same on all ranks.
   */
  public boolean needsWholeGradient() {
    return needsNorms;
  }

  /**
   * Updates these parts' values and state. Collective if {@link #needsWholeGradient}.
   *
   * @return false, on every rank, if the step was skipped because its gradient is not finite
   */
  public boolean step(Update update, List<Part> parts) {
    Optional<Map<String, Scaling>> scalings =
        needsNorms ? norms.scalings(update, parts) : Optional.of(Map.of());
    if (scalings.isEmpty()) {
      return false;
    }
    for (Part part : parts) {
      if (part.isUpdated()) {
        Scaling scaling =
            Objects.requireNonNullElseGet(
                scalings.get().get(part.holding().shard().name()),
                () -> Scaling.of(part.rule(), update));
        part.kernel(tiles).apply(update, scaling, options.keepUpdates());
      }
    }
    return true;
  }

  /**
   * What the primary ones of these holdings add to the score through regularisation. The score
   * takes the sum over the peers, from before the update.
   */
  public static double regularizationScore(List<Holding> holdings, int iteration, int epoch) {
    double score = 0;
    for (Holding holding : holdings) {
      if (holding.primary()
          && holding.parameter().rule().role().isUpdated()
          && !holding.values().isEmpty()) {
        for (Regularization term : holding.parameter().rule().regularization()) {
          score += term.score(holding.values(), iteration, epoch);
        }
      }
    }
    return score;
  }

  /** Whether {@link #constrain} has anything to do. The same on all ranks. */
  public boolean hasConstraints() {
    return model.stream().anyMatch(parameter -> !parameter.rule().constraints().isEmpty());
  }

  /**
   * Applies the constraints to all of this rank's holdings. DL4J does so last in a step, after the
   * listeners. Collective: a constraint sees its whole parameter, one parameter at a time.
   */
  public void constrain(List<Holding> holdings) {
    for (Parameter parameter : model) {
      if (parameter.rule().constraints().isEmpty() || parameter.length() == 0) {
        continue;
      }
      ShardData whole = ShardData.zeros(Shard.whole(parameter));
      peers.gather(whole, 0, holdings);
      INDArray shaped = whole.shaped();
      for (BaseConstraint constraint : parameter.rule().constraints()) {
        // DL4J applies every constraint twice, and the norm constraints are not idempotent.
        constraint.apply(shaped);
        constraint.apply(shaped);
      }
      for (Holding holding : holdings) {
        if (holding.shard().name().equals(parameter.name())) {
          whole.copyTo(new ShardData(holding.shard(), holding.values()));
        }
      }
      whole.vector().close();
    }
  }
}
