package org.dl4jdist.testing;

import java.util.Set;
import java.util.function.Function;
import org.deeplearning4j.nn.api.Model;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/**
 * A tiny network and its data.
 *
 * @param builder returns a new network, which need not be initialised
 * @param data makes a batch; the same arguments give the same values
 */
public record TestModel(
    String name,
    Set<Trait> traits,
    Function<DataType, Model> builder,
    Function<TestData, MultiDataSet> data,
    int steps) {

  /** What a strategy may have to refuse, or a test to leave out. */
  public enum Trait {
    GRAPH,
    BATCH_NORM,
    TRUNCATED,
    FROZEN,
    /** A gradient normalisation, which the oracle cannot combine with {@code clip}. */
    NORMALIZED,
    /** Layers on SameDiff, which take far longer than the rest. */
    SLOW
  }

  /** Sizes that do not divide, and that leave ranks with no example. */
  private static final int[] SIZES = {8, 7, 2, 5, 1};

  /** The statistics of one or two examples are ill-conditioned, so those sizes come but once. */
  private static final int[] BATCH_NORM_SIZES = {
    8, 7, 9, 6, 8, 7, 9, 6, 8, 7, 9, 6, 8, 7, 9, 6, 8, 7, 2, 6
  };

  public static TestModel of(
      String name,
      Function<DataType, Model> builder,
      Function<TestData, MultiDataSet> data,
      Trait... traits) {
    return new TestModel(name, Set.of(traits), builder, data, 20);
  }

  public TestModel withSteps(int count) {
    return new TestModel(name + ", " + count + " steps", traits, builder, data, count);
  }

  public boolean has(Trait trait) {
    return traits.contains(trait);
  }

  /** Returns a new, initialised network. In FLOAT it starts from the values that DOUBLE has. */
  public Model build(DataType type) {
    Model model = builder.apply(type);
    model.init();
    if (type != DataType.DOUBLE) {
      model.setParams(build(DataType.DOUBLE).params().castTo(type));
    }
    return model;
  }

  /** Returns the batch of a step. */
  public MultiDataSet batch(int step, DataType type) {
    int[] sizes = has(Trait.BATCH_NORM) ? BATCH_NORM_SIZES : SIZES;
    return data.apply(new TestData(step, sizes[step % sizes.length], type));
  }

  @Override
  public String toString() {
    return name;
  }
}
