package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.deeplearning4j.nn.api.Trainable;
import org.deeplearning4j.nn.api.TrainingConfig;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.deeplearning4j.nn.conf.misc.DummyConfig;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.regularization.Regularization;

/** The configuration of a layer or vertex, from which its parameters and its unit follow. */
interface Blueprint {
  /** Returns the unit's name. */
  String name();

  /** Returns what the names of its parameters start with. */
  String prefix();

  /** Returns the number of parameter elements. */
  long length();

  /**
   * Returns DL4J's own object over these parameters.
   *
   * @param initialize whether to fill them with initial values; they must be zeros then
   */
  Trainable instantiate(@Nullable INDArray parameters, boolean initialize);

  /** Returns the node, given the slots that {@link #slots} found. */
  Node node(List<Slot> slots);

  /** Returns the settings that ranks must agree on. */
  String description();

  /** Returns whether DL4J's score includes this unit's regularization. */
  boolean scoresRegularization();

  /** Returns the constraints on a parameter. */
  List<BaseConstraint> constraints(String key);

  /** Returns whether DL4J gives the parameters a gradient of zero, but still updates them. */
  boolean hasZeroGradient();

  /** Reads the parameters' names, shapes and rules from an instance over borrowed memory. */
  default List<Slot> slots(INDArray memory) {
    Trainable instance = instantiate(memory, false);
    TrainingConfig config = instance.getConfig();
    List<Slot> slots = new ArrayList<>();
    instance
        .paramTable(false)
        .forEach(
            (key, array) -> {
              List<Regularization> regularization =
                  Objects.requireNonNullElse(config.getRegularizationByParam(key), List.of());
              UpdateRule rule =
                  new UpdateRule(
                      role(instance, key, !regularization.isEmpty()),
                      config.getUpdaterByParam(key),
                      regularization,
                      prefix(),
                      Objects.requireNonNullElse(
                          config.getGradientNormalization(), GradientNormalization.None),
                      config.getGradientNormalizationThreshold(),
                      constraints(key));
              String name = prefix() + "_" + key;
              slots.add(
                  Slot.whole(
                      new Parameter(
                          name, array.shape(), array.ordering(), array.dataType(), rule)));
            });
    return slots;
  }

  private UpdateRule.Role role(Trainable instance, String key, boolean regularized) {
    if (instance.getConfig() instanceof DummyConfig || (hasZeroGradient() && !regularized)) {
      return UpdateRule.Role.FROZEN;
    }
    if (instance.getConfig().isPretrainParam(key)) {
      return UpdateRule.Role.PRETRAIN_ONLY;
    }
    return instance.updaterDivideByMinibatch(key)
        ? UpdateRule.Role.TRAINED
        : UpdateRule.Role.STATISTIC;
  }
}
