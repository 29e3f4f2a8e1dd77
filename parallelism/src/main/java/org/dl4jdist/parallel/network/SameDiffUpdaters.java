package org.dl4jdist.parallel.network;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.GradientUpdater;

/** Shares the state of a SameDiff graph's updaters with holdings, so that the graph stays live. */
final class SameDiffUpdaters {
  private SameDiffUpdaters() {}

  /** Returns a holding for each variable's values, and makes the graph's updaters views of them. */
  static List<Holding> share(SameDiff model, List<ShardData> values) {
    Map<String, GradientUpdater<?>> updaters = new HashMap<>();
    List<Holding> holdings = values.stream().map(value -> hold(model, value, updaters)).toList();
    install(model, updaters);
    return holdings;
  }

  /** Replaces the graph's updaters; null leaves it with none. */
  static void install(SameDiff model, @Nullable Map<String, GradientUpdater<?>> updaters) {
    Fields.set(model, "updaterMap", updaters);
    Fields.set(model, "initializedTraining", updaters != null);
  }

  /**
   * Gives a variable an updater whose state the holding shows, with the values of its present one.
   */
  private static Holding hold(
      SameDiff model, ShardData value, Map<String, GradientUpdater<?>> updaters) {
    Parameter parameter = value.shard().parameter();
    int slots = parameter.rule().stateSlots();
    INDArray state = Vectors.zeros(parameter.type(), slots * parameter.length());
    INDArray row = slots == 0 ? null : state.reshape(1, state.length());
    GradientUpdater<?> updater = model.getTrainingConfig().getUpdater().instantiate(row, false);
    updater.setStateViewArray(row, parameter.shape(), 'c', true);
    GradientUpdater<?> old =
        model.getUpdaterMap() != null ? model.getUpdaterMap().get(parameter.name()) : null;
    if (old != null) {
      updater
          .getState()
          .forEach(
              (key, array) ->
                  array.assign(
                      Objects.requireNonNull(old.getState().get(key)).reshape(array.shape())));
    }
    updaters.put(parameter.name(), updater);
    long length = parameter.length();
    List<INDArray> views =
        IntStream.range(0, slots)
            .mapToObj(s -> Vectors.range(state, s * length, (s + 1) * length))
            .toList();
    return new Holding(value.shard(), value.vector(), views, true);
  }
}
