package org.dl4jdist.collectives;

/**
 * How the ranks' values are combined, element by element. Integer arithmetic wraps around. The
 * ordinals travel in call signatures and select GPU kernels, so new reductions go at the end.
 */
public enum ReduceOp {
  SUM,
  PRODUCT,
  /** The least value, or NaN if any value is NaN. */
  MIN,
  /** The greatest value, or NaN if any value is NaN. */
  MAX,
  /** The sum, divided once by the number of ranks. Integers round toward zero. Not for BOOL. */
  AVG,
  /** Bitwise "and", for integers and BOOL. */
  BAND,
  /** Bitwise "or", for integers and BOOL. */
  BOR,
  /** Bitwise "exclusive or", for integers and BOOL. */
  BXOR;

  /** Returns whether this reduction is defined for elements of the given type. */
  public boolean supports(ElementType type) {
    return switch (this) {
      case SUM, PRODUCT, MIN, MAX -> true;
      case AVG -> type != ElementType.BOOL;
      case BAND, BOR, BXOR -> !type.isFloating();
    };
  }
}
