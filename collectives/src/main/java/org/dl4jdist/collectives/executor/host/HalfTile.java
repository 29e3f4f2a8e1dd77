package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.memory.Memory;

/** Reduces FLOAT16 or BFLOAT16 in float, and rounds the result to nearest even. */
final class HalfTile extends FloatTile {
  private static final int HALF_INFINITY = 0x7c00;
  private static final int HALF_NAN = 0x7e00;
  private static final int BRAIN_NAN = 0x7fc0;
  private static final int EXTRA_MANTISSA_BITS = 13;
  private static final int EXTRA_EXPONENT_BIAS = (127 - 15) << 23;

  private final boolean brain;
  private final short[] halves = new short[CAPACITY];

  HalfTile(ElementType type) {
    brain = type == ElementType.BFLOAT16;
  }

  @Override
  void read(long address, float[] into, int count) {
    Memory.read(address, halves, count);
    for (int i = 0; i < count; i++) {
      into[i] = brain ? Float.intBitsToFloat(halves[i] << 16) : fromHalf(halves[i]);
    }
  }

  @Override
  void write(long address, float[] from, int count) {
    for (int i = 0; i < count; i++) {
      halves[i] = (short) (brain ? toBrain(from[i]) : toHalf(from[i]));
    }
    Memory.write(address, halves, count);
  }

  private static float fromHalf(short half) {
    int magnitude = half & 0x7fff;
    int sign = (half & 0x8000) << 16;
    if (magnitude >= HALF_INFINITY) {
      return Float.intBitsToFloat(sign | 0x7f800000 | (magnitude << EXTRA_MANTISSA_BITS));
    }
    int bits =
        magnitude < 0x400
            ? Float.floatToRawIntBits(magnitude * 0x1p-24f)
            : (magnitude << EXTRA_MANTISSA_BITS) + EXTRA_EXPONENT_BIAS;
    return Float.intBitsToFloat(sign | bits);
  }

  private static int toHalf(float value) {
    int sign = (Float.floatToRawIntBits(value) >>> 16) & 0x8000;
    float magnitude = Math.abs(value);
    if (Float.isNaN(value)) {
      return HALF_NAN;
    }
    if (magnitude < 0x1p-14f) {
      return sign | (int) Math.rint(magnitude * 0x1p24f);
    }
    int bits = Float.floatToRawIntBits(magnitude) - EXTRA_EXPONENT_BIAS;
    return sign | Math.min(HALF_INFINITY, dropBits(bits, EXTRA_MANTISSA_BITS));
  }

  private static int toBrain(float value) {
    return Float.isNaN(value) ? BRAIN_NAN : dropBits(Float.floatToRawIntBits(value), 16);
  }

  /** Shifts right, rounding to nearest even. A carry out of the mantissa raises the exponent. */
  private static int dropBits(int bits, int dropped) {
    int odd = (bits >>> dropped) & 1;
    return (bits + (1 << (dropped - 1)) - 1 + odd) >>> dropped;
  }
}
