package org.dl4jdist.parallel.shard;

import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * What this rank keeps of one parameter between steps: the values of a shard and the updater state
 * that goes with them. A rank's holdings are all that the optimizer, gathering and checkpoints need
 * to know about a strategy. A rank may have several holdings of one parameter, or none.
 *
 * @param shard which elements
 * @param values a contiguous vector in the shard's layout
 * @param state one such vector for each slot of updater state, in DL4J's order (Adam: m, v)
 * @param primary whether this copy is the one that counts in norms, gathers and checkpoints. Among
 *     the {@link Peers}, every element of the model is in exactly one primary holding.
 */
public record Holding(Shard shard, INDArray values, List<INDArray> state, boolean primary) {

  /** Checks that there is a vector for each slot. */
  public Holding {
    state = List.copyOf(state);
    int slots = shard.parameter().rule().stateSlots();
    if (state.size() != slots) {
      throw new IllegalArgumentException(
          shard + " needs " + slots + " slots of updater state, not " + state.size());
    }
  }

  /** Whose elements these are. */
  public Parameter parameter() {
    return shard.parameter();
  }

  /** The values, then each slot of state. */
  public List<ShardData> tensors() {
    List<ShardData> tensors = new ArrayList<>();
    tensors.add(new ShardData(shard, values));
    state.forEach(slot -> tensors.add(new ShardData(shard, slot)));
    return tensors;
  }

  /** A view of the positions from {@code from} up to {@code to}. */
  public Holding slice(long from, long to) {
    return new Holding(
        shard.slice(from, to),
        Vectors.range(values, from, to),
        state.stream().map(slot -> Vectors.range(slot, from, to)).toList(),
        primary);
  }

  /** Copies the values and state of the elements that both holdings have. */
  public void copyTo(Holding target) {
    List<ShardData> from = tensors();
    List<ShardData> to = target.tensors();
    for (int i = 0; i < from.size(); i++) {
      from.get(i).copyTo(to.get(i));
    }
  }
}
