package org.dl4jdist.parallel.optimizer;

import org.deeplearning4j.nn.conf.GradientNormalization;
import org.dl4jdist.parallel.shard.UpdateRule;

/**
 * What division, normalisation and clipping come to for one parameter once the norms are known:
 * multiply each element by {@code factor}, then clamp it between {@code -limit} and {@code limit}.
 */
record Scaling(double factor, double limit) {

  /** The scaling that needs no norm: the division, and element-wise clipping. */
  static Scaling of(UpdateRule rule, Update update) {
    double divisor =
        rule.role() == UpdateRule.Role.STATISTIC ? update.statisticShares() : update.examples();
    boolean clamps = rule.normalization() == GradientNormalization.ClipElementWiseAbsoluteValue;
    return new Scaling(1 / divisor, clamps ? rule.threshold() : Double.POSITIVE_INFINITY);
  }

  boolean clamps() {
    return limit != Double.POSITIVE_INFINITY;
  }

  /** This scaling, followed by a multiplication. */
  Scaling times(double more) {
    return new Scaling(factor * more, clamps() ? limit * more : limit);
  }
}
