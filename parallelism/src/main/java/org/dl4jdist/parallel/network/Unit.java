package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * A layer or vertex as the training step sees it. A unit owns no parameters: it is lent one flat
 * array of them, and one for their gradients, laid out as its {@link #slots} say.
 */
public abstract class Unit {
  private final String name;
  private final List<Slot> slots;
  private final long length;
  private final boolean trainable;
  private @Nullable INDArray parameters;
  private @Nullable INDArray gradients;

  /** Creates a unit whose slots lie one after another, in order. */
  protected Unit(String name, List<Slot> slots) {
    this.name = name;
    this.slots = List.copyOf(slots);
    this.length = slots.stream().mapToLong(Slot::length).sum();
    this.trainable = slots.stream().anyMatch(slot -> !slot.frozen());
  }

  /** Returns the layer's or vertex's name, which no other unit of the graph has. */
  public final String name() {
    return name;
  }

  /** Returns this unit's parameters, or the parts of them that this rank computes with. */
  public final List<Slot> slots() {
    return slots;
  }

  /** Returns the number of elements in the flat arrays. */
  public final long length() {
    return length;
  }

  /** Returns whether the unit has gradients. A frozen unit has parameters but none. */
  public final boolean trainable() {
    return trainable;
  }

  /**
   * Lends the unit its arrays: contiguous vectors of {@link #length} elements. Binding the same
   * objects as before is free; other ones may cost a DL4J layer a second forward pass.
   *
   * @param newGradients may be null for forward passes, and for a unit that is not trainable
   */
  public final void bind(INDArray newParameters, @Nullable INDArray newGradients) {
    parameters = newParameters;
    gradients = newGradients;
  }

  /** Takes the arrays back. Until the next {@link #bind}, the unit does not touch them. */
  public final void unbind() {
    parameters = null;
    gradients = null;
  }

  /** Returns the bound parameters. */
  public final INDArray parameters() {
    return Objects.requireNonNull(parameters, () -> "'" + name + "' has no parameters bound");
  }

  /** Returns the bound gradients. */
  public final INDArray gradients() {
    return Objects.requireNonNull(gradients, () -> "'" + name + "' has no gradients bound");
  }

  /** Cuts a flat array of this unit's into one view for each slot. */
  public final List<ShardData> split(INDArray flat) {
    List<ShardData> views = new ArrayList<>();
    long start = 0;
    for (Slot slot : slots) {
      long end = start + slot.length();
      views.add(new ShardData(slot.shard(), Vectors.range(flat, start, end)));
      start = end;
    }
    return views;
  }

  /** Runs a micro-batch forward. It must leave the inputs as they are. */
  public abstract Tape forward(List<Activation> inputs, Pass pass);

  /**
   * Stands in for {@link #forward} when this rank has no example for a micro-batch. A unit that
   * calls collectives over the data ranks overrides this, to make the same calls.
   */
  public Tape idle(Pass pass) {
    return new Tape() {
      @Override
      public @Nullable Activation output() {
        return null;
      }

      @Override
      public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
        contributeNothing(request.accumulate());
        return List.of();
      }
    };
  }

  /** Does what a backward pass with a gradient of zero would. */
  public final void contributeNothing(boolean accumulate) {
    if (trainable && length > 0 && !accumulate) {
      gradients().assign(0);
    }
  }

  /** Shows the unit this rank's whole share, before a training step's first pass. */
  public void prepare(Batch share) {}

  /** Returns whether backward is known to write every element of the bound gradients. */
  public boolean fillsGradient() {
    return false;
  }

  /** Returns whether gradients end here, as they do at DL4J's FrozenLayer. */
  public boolean stopsGradient() {
    return false;
  }

  /**
   * Returns whether the unit is bound once more after all passes of a step, for {@link
   * #finishGradient}. Units that hold copies of one tied parameter use this to give each copy the
   * sum of all their gradients.
   */
  public boolean defersGradient() {
    return false;
  }

  /**
   * Makes the unit's last contribution to its bound gradients.
   *
   * @param accumulate as in {@link Tape.Request}
   */
  public void finishGradient(boolean accumulate) {
    contributeNothing(accumulate);
  }

  @Override
  public String toString() {
    return name;
  }
}
