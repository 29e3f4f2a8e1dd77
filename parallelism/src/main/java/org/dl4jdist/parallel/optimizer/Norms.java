package org.dl4jdist.parallel.optimizer;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * Turns the norms of a sharded gradient into each parameter's {@link Scaling}.
 *
 * <p>One exchange serves every rule: each rank adds up the squares of its primary parts for each
 * parameter, and the norm of a layer or of the model follows from those sums.
 */
final class Norms {
  /** What DL4J divides by in place of a norm of zero. */
  private static final double ZERO_NORM = 1e-5;

  private final List<Parameter> model;
  private final Peers peers;
  private final Optimizer.Options options;
  private final Map<String, Integer> indices = new HashMap<>();

  Norms(List<Parameter> model, Peers peers, Optimizer.Options options) {
    this.model = model;
    this.peers = peers;
    this.options = options;
    for (int i = 0; i < model.size(); i++) {
      indices.put(model.get(i).name(), i);
    }
  }

  /** Whether any rule of the model depends on a norm. */
  boolean areNeeded() {
    return model.stream().anyMatch(parameter -> isMeasured(parameter.rule()));
  }

  private boolean isMeasured(UpdateRule rule) {
    return rule.role().isUpdated()
        && (options.clipsModel()
            || options.skipNonFinite()
            || (rule.normalization() != GradientNormalization.None
                && rule.normalization() != GradientNormalization.ClipElementWiseAbsoluteValue));
  }

  /** Each parameter's scaling by name, or nothing if the step is to be skipped. Collective. */
  Optional<Map<String, Scaling>> scalings(Update update, List<Part> parts) {
    double[] squares = squares(update, parts);
    Map<String, Double> layerSquares = new HashMap<>();
    for (int i = 0; i < model.size(); i++) {
      if (options.skipNonFinite() && !Double.isFinite(squares[i])) {
        return Optional.empty();
      }
      layerSquares.merge(model.get(i).rule().layer(), squares[i], Double::sum);
    }
    double[] factors = new double[model.size()];
    double modelSquare = 0;
    for (int i = 0; i < model.size(); i++) {
      UpdateRule rule = model.get(i).rule();
      factors[i] = factor(rule, squares[i], layerSquares.getOrDefault(rule.layer(), 0.0));
      if (rule.role() == UpdateRule.Role.TRAINED) {
        modelSquare += squares[i] * factors[i] * factors[i];
      }
    }
    double modelFactor = clip(modelSquare, options.maxNorm());
    Map<String, Scaling> scalings = new HashMap<>();
    for (int i = 0; i < model.size(); i++) {
      UpdateRule rule = model.get(i).rule();
      double factor = factors[i] * (rule.role() == UpdateRule.Role.TRAINED ? modelFactor : 1);
      scalings.put(model.get(i).name(), Scaling.of(rule, update).times(factor));
    }
    return Optional.of(scalings);
  }

  /** Each parameter's squared norm over all ranks, after division and element-wise clipping. */
  private double[] squares(Update update, List<Part> parts) {
    double[] squares = new double[model.size()];
    for (Part part : parts) {
      Integer index = indices.get(part.holding().shard().name());
      if (index != null
          && part.holding().primary()
          && part.isUpdated()
          && isMeasured(part.rule())) {
        Scaling scaling = Scaling.of(part.rule(), update);
        double norm = part.gradient().norm2Number().doubleValue() * scaling.factor();
        // Clamping would hide an infinity from the test for non-finite steps.
        boolean skipped = options.skipNonFinite() && !Double.isFinite(norm);
        if (options.clipsModel() && norm > scaling.limit() && !skipped) {
          INDArray sizes = Transforms.abs(part.gradient(), true).muli(scaling.factor());
          norm = Transforms.min(sizes, scaling.limit(), false).norm2Number().doubleValue();
        }
        squares[index] += norm * norm;
      }
    }
    INDArray sums = Nd4j.createFromArray(squares);
    peers.sum(sums);
    return sums.toDoubleVector();
  }

  private static double factor(UpdateRule rule, double ownSquare, double layerSquare) {
    return switch (rule.normalization()) {
      case None, ClipElementWiseAbsoluteValue -> 1;
      case RenormalizeL2PerLayer -> renormalize(layerSquare);
      case RenormalizeL2PerParamType -> renormalize(ownSquare);
      case ClipL2PerLayer -> clip(layerSquare, rule.threshold());
      case ClipL2PerParamType -> clip(ownSquare, rule.threshold());
    };
  }

  private static double renormalize(double square) {
    return 1 / (square == 0 ? ZERO_NORM : Math.sqrt(square));
  }

  private static double clip(double square, double threshold) {
    double norm = Math.sqrt(square);
    return norm > threshold ? threshold / norm : 1;
  }
}
