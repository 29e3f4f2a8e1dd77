package org.dl4jdist.parallel.network;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Keeps a unit's views of a flat array for as long as the same one is bound.
 *
 * @param <T> the views
 */
public final class Views<T> {
  private final Function<INDArray, T> cut;
  private @Nullable INDArray flat;
  private @Nullable T views;

  /** Takes the function that cuts a flat array into views. */
  public Views(Function<INDArray, T> cut) {
    this.cut = cut;
  }

  /** Returns the views of an array. */
  @SuppressWarnings("ReferenceEquality") // Views belong to one array, whatever its values.
  public T of(INDArray bound) {
    if (views == null || bound != flat) {
      views = cut.apply(bound);
      flat = bound;
    }
    return views;
  }
}
