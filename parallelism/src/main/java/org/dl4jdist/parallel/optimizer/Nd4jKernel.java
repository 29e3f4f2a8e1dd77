package org.dl4jdist.parallel.optimizer;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.GradientUpdater;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.learning.regularization.Regularization.ApplyStep;
import org.nd4j.linalg.ops.transforms.Transforms;

/** The update through ND4J's operations: any updater and regularisation, on any device. */
final class Nd4jKernel implements Kernel {
  private final Part part;
  private final GradientUpdater<?> updater;

  /** The state as one array, for a user's updater that cannot take its slots apart. */
  private @Nullable INDArray joined;

  Nd4jKernel(Part part) {
    this.part = part;
    IUpdater config = part.rule().updater();
    List<INDArray> state = part.holding().state();
    if (state.size() <= 1) {
      updater = config.instantiate(state.isEmpty() ? null : state.get(0), false);
    } else if (config.getClass().getPackage().equals(IUpdater.class.getPackage())) {
      updater = config.instantiate(byName(config, state), false);
    } else {
      joined = Vectors.zeros(part.gradient().dataType(), state.size() * part.gradient().length());
      updater = config.instantiate(joined, false);
    }
  }

  /** Learns which name an updater gives to which slot, from state that holds its slots' numbers. */
  private static Map<String, INDArray> byName(IUpdater config, List<INDArray> state) {
    INDArray numbers = Nd4j.zeros(DataType.FLOAT, 2L * state.size());
    for (int slot = 0; slot < state.size(); slot++) {
      numbers.putScalar(2L * slot, slot);
    }
    GradientUpdater<?> probe = config.instantiate(numbers, false);
    Map<String, INDArray> named = new HashMap<>();
    probe.getState().forEach((name, slot) -> named.put(name, state.get((int) slot.getDouble(0))));
    return named;
  }

  @Override
  public void apply(Update update, Scaling scaling, boolean keepUpdate) {
    INDArray gradient = part.gradient();
    gradient.muli(scaling.factor());
    if (scaling.clamps()) {
      Transforms.max(Transforms.min(gradient, scaling.limit(), false), -scaling.limit(), false);
    }
    regularize(ApplyStep.BEFORE_UPDATER, update);
    INDArray state = joined;
    List<INDArray> slots = part.holding().state();
    long length = gradient.length();
    for (int slot = 0; state != null && slot < slots.size(); slot++) {
      Vectors.copy(slots.get(slot), 0, state, slot * length, length);
    }
    updater.applyUpdater(gradient, update.iteration(), update.epoch());
    for (int slot = 0; state != null && slot < slots.size(); slot++) {
      Vectors.copy(state, slot * length, slots.get(slot), 0, length);
    }
    regularize(ApplyStep.POST_UPDATER, update);
    part.holding().values().subi(gradient);
  }

  private void regularize(ApplyStep step, Update update) {
    for (Regularization term : part.rule().regularization()) {
      if (term.applyStep() == step) {
        term.apply(
            part.holding().values(),
            part.gradient(),
            update.learningRate(part.rule().updater()),
            update.iteration(),
            update.epoch());
      }
    }
  }
}
