package org.dl4jdist.parallel.optimizer;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Updater state by parameter, and its place in DL4J's flat state array.
 *
 * <p>DL4J merges neighbouring parameters with equal updaters into a block, and lays a block out
 * slot by slot: {@code [all m | all v]}. The layout therefore changes when a learning rate does.
 */
public final class UpdaterState {
  private UpdaterState() {}

  /** A holding of these values with new state, as its updater would start it. */
  public static Holding fresh(Shard shard, INDArray values, boolean primary) {
    long length = shard.parameter().rule().stateSlots() * shard.length();
    return fresh(shard, values, Vectors.zeros(shard.parameter().type(), length), primary);
  }

  /** The same, with the state in {@code slots}: a vector with room for each slot in turn. */
  public static Holding fresh(Shard shard, INDArray values, INDArray slots, boolean primary) {
    UpdateRule rule = shard.parameter().rule();
    long length = shard.length();
    if (!slots.isEmpty()) {
      rule.updater().instantiate(slots, true);
    }
    List<INDArray> state =
        IntStream.range(0, rule.stateSlots())
            .mapToObj(slot -> Vectors.range(slots, slot * length, (slot + 1) * length))
            .toList();
    return new Holding(shard, values, state, primary);
  }

  /** The length of DL4J's flat state array for this model. */
  public static long flatLength(List<Parameter> model) {
    return model.stream().mapToLong(each -> each.length() * each.rule().stateSlots()).sum();
  }

  /**
   * One primary holding for each parameter, as views of a stock network's two flat arrays. Update
   * through them to keep the network live, or copy from and to them to convert.
   *
   * @param flatValues the network's {@code params()}
   * @param flatState its updater's {@code getStateViewArray()}, which is null if there is no state
   */
  public static List<Holding> ofFlat(
      List<Parameter> model, INDArray flatValues, @Nullable INDArray flatState) {
    INDArray state = flatState == null ? Vectors.zeros(flatValues.dataType(), 0) : flatState;
    if (state.length() != flatLength(model)) {
      throw new IllegalArgumentException(
          "The updaters need " + flatLength(model) + " values of state, not " + state.length());
    }
    List<Holding> holdings = new ArrayList<>();
    long valueStart = 0;
    long blockStart = 0;
    for (List<Parameter> block : blocks(model)) {
      long blockLength = block.stream().mapToLong(Parameter::length).sum();
      long within = 0;
      for (Parameter parameter : block) {
        List<INDArray> slots = new ArrayList<>();
        for (int slot = 0; slot < parameter.rule().stateSlots(); slot++) {
          long start = blockStart + slot * blockLength + within;
          slots.add(Vectors.range(state, start, start + parameter.length()));
        }
        INDArray values = Vectors.range(flatValues, valueStart, valueStart + parameter.length());
        holdings.add(new Holding(Shard.whole(parameter), values, slots, true));
        within += parameter.length();
        valueStart += parameter.length();
      }
      blockStart += flatLength(block);
    }
    return holdings;
  }

  private static List<List<Parameter>> blocks(List<Parameter> model) {
    List<List<Parameter>> blocks = new ArrayList<>();
    int start = 0;
    for (int i = 1; i <= model.size(); i++) {
      if (i == model.size() || !shareBlock(model.get(i - 1).rule(), model.get(i).rule())) {
        blocks.add(model.subList(start, i));
        start = i;
      }
    }
    return blocks;
  }

  private static boolean shareBlock(UpdateRule first, UpdateRule second) {
    boolean pretrained = first.role() == UpdateRule.Role.PRETRAIN_ONLY;
    return first.updater().equals(second.updater())
        && pretrained == (second.role() == UpdateRule.Role.PRETRAIN_ONLY)
        && (!pretrained || first.layer().equals(second.layer()));
  }

  static void requireElementWise(Parameter parameter) {
    UpdateRule rule = parameter.rule();
    if (rule.updater().stateSize(parameter.length()) != rule.stateSlots() * parameter.length()) {
      throw new IllegalArgumentException(
          String.format(
              "The updater %s of %s cannot be distributed: its state does not have the same number"
                  + " of values for every element. Make stateSize(n) a multiple of n.",
              rule.updater().getClass().getName(), parameter.name()));
    }
  }
}
