package org.dl4jdist.parallel.shard;

import java.util.List;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.regularization.Regularization;

/**
 * How DL4J turns one parameter's gradient into a change of its values.
 *
 * @param role whether and how the parameter takes part in a step
 * @param updater the configuration's own instance, not a copy: it is read at every step, so a
 *     learning rate set in mid-run takes effect
 * @param regularization L1, L2, weight decay or the user's own, in DL4J's order
 * @param layer names the parameters that share one norm under the per-layer normalisations
 * @param normalization the layer's gradient normalisation
 * @param threshold the threshold of that normalisation
 * @param constraints the layer's constraints that name this parameter
 */
public record UpdateRule(
    Role role,
    IUpdater updater,
    List<Regularization> regularization,
    String layer,
    GradientNormalization normalization,
    double threshold,
    List<BaseConstraint> constraints) {

  /** What a parameter's gradient means. */
  public enum Role {
    /** A true gradient, summed over the examples. */
    TRAINED,
    /** A pseudo-gradient, such as that of BatchNorm's running mean: not divided by the examples. */
    STATISTIC,
    /** Never changed and never sent. */
    FROZEN,
    /** Changed by pretraining alone. DL4J keeps its updater state in a block of its own. */
    PRETRAIN_ONLY;

    /** Whether a step changes the parameter. */
    public boolean isUpdated() {
      return this == TRAINED || this == STATISTIC;
    }
  }

  /** Copies the lists. */
  public UpdateRule {
    regularization = List.copyOf(regularization);
    constraints = List.copyOf(constraints);
  }

  /** A trained parameter with no regularisation, normalisation or constraint. */
  public static UpdateRule of(String layer, IUpdater updater) {
    return new UpdateRule(
        Role.TRAINED, updater, List.of(), layer, GradientNormalization.None, 1, List.of());
  }

  /** This rule in another role. */
  public UpdateRule as(Role newRole) {
    return new UpdateRule(
        newRole, updater, regularization, layer, normalization, threshold, constraints);
  }

  /** How many values of updater state each element has: 0 for SGD, 2 for Adam. */
  public int stateSlots() {
    return Math.toIntExact(updater.stateSize(1));
  }
}
