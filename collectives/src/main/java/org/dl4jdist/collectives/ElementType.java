package org.dl4jdist.collectives;

/**
 * What a {@link Buffer} holds. Elements are in the machine's byte order. The ordinals travel in
 * call signatures and select GPU kernels, so new types go at the end.
 */
public enum ElementType {
  INT8(1),
  UINT8(1),
  INT16(2),
  UINT16(2),
  INT32(4),
  UINT32(4),
  INT64(8),
  UINT64(8),
  /** IEEE half precision. Each step of a reduction computes in float and rounds to nearest even. */
  FLOAT16(2),
  /** The upper half of a float. Reduced as {@link #FLOAT16} is. */
  BFLOAT16(2),
  FLOAT32(4),
  FLOAT64(8),
  /** One byte, 0 or 1. A sum or maximum is "or"; a product or minimum is "and". */
  BOOL(1);

  private final int bytes;

  ElementType(int bytes) {
    this.bytes = bytes;
  }

  /** Returns the size of one element. */
  public int bytes() {
    return bytes;
  }

  /** Returns whether this is one of the four floating-point types. */
  public boolean isFloating() {
    return this == FLOAT16 || this == BFLOAT16 || this == FLOAT32 || this == FLOAT64;
  }

  /** Returns whether this is an integer type with no negative values. */
  public boolean isUnsigned() {
    return this == UINT8 || this == UINT16 || this == UINT32 || this == UINT64;
  }
}
