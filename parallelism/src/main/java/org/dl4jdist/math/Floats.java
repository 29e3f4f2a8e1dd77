package org.dl4jdist.math;

/**
 * Loops over the tiles of a {@link Sweep}. Each is short and has a method to itself, so that the
 * JIT compiler makes vector instructions of it, and does so once.
 */
final class Floats {
  /** Adding this rounds a float to a whole number, which then is in the lowest bits. */
  private static final float ROUNDER = 0x1.8p23f;

  private static final float LOG2_E = 1.442695f;

  /** The logarithm of 2 in two parts, of which the first has exact multiples. */
  private static final float LN2_HIGH = 0x1.63p-1f;

  private static final float LN2_LOW = (float) (Math.log(2) - LN2_HIGH);

  /** Here the power of two has the bits of zero, and of infinity. */
  private static final float LOWEST_EXPONENT = -88;

  private static final float HIGHEST_EXPONENT = 89;

  private Floats() {}

  static void add(float[] values, float[] terms, int count) {
    for (int i = 0; i < count; i++) {
      values[i] += terms[i];
    }
  }

  static void multiply(float[] result, float[] left, float[] right, int count) {
    for (int i = 0; i < count; i++) {
      result[i] = left[i] * right[i];
    }
  }

  static void shiftAndScale(float[] values, int from, int to, float shift, float factor) {
    for (int i = from; i < to; i++) {
      values[i] = (values[i] + shift) * factor;
    }
  }

  static void clamp(float[] values, int count, float lowest, float highest) {
    for (int i = 0; i < count; i++) {
      values[i] = Math.min(Math.max(values[i], lowest), highest);
    }
  }

  static float max(float[] values, int from, int to) {
    float max = Float.NEGATIVE_INFINITY;
    for (int i = from; i < to; i++) {
      max = Math.max(max, values[i]);
    }
    return max;
  }

  /** Keeps four sums, since the compiler may not reorder the additions of one. */
  static float sum(float[] values, int from, int to) {
    float first = 0;
    float second = 0;
    float third = 0;
    float fourth = 0;
    int i = from;
    for (; i < to - 3; i += 4) {
      first += values[i];
      second += values[i + 1];
      third += values[i + 2];
      fourth += values[i + 3];
    }
    for (; i < to; i++) {
      first += values[i];
    }
    return (first + second) + (third + fourth);
  }

  /**
   * Replaces each value with its exponential, to within two units in the last place, as {@code 2^n
   * exp(r)} with a small {@code r}. Results near either end of FLOAT's range become 0 and infinity.
   */
  static void exp(float[] values, float[] scratch, int count) {
    clamp(values, count, LOWEST_EXPONENT, HIGHEST_EXPONENT);
    reduce(values, scratch, count);
    series(values, count);
    restore(values, scratch, count);
  }

  private static void reduce(float[] values, float[] rounded, int count) {
    for (int i = 0; i < count; i++) {
      rounded[i] = values[i] * LOG2_E + ROUNDER;
    }
    for (int i = 0; i < count; i++) {
      float n = rounded[i] - ROUNDER;
      values[i] = values[i] - n * LN2_HIGH - n * LN2_LOW;
    }
  }

  private static void series(float[] values, int count) {
    for (int i = 0; i < count; i++) {
      float r = values[i];
      float tail = 1f / 24 + r * (1f / 120 + r * (1f / 720 + r * (1f / 5040)));
      values[i] = 1 + r * (1 + r * (1f / 2 + r * (1f / 6 + r * tail)));
    }
  }

  private static void restore(float[] values, float[] rounded, int count) {
    for (int i = 0; i < count; i++) {
      values[i] *= Float.intBitsToFloat((Float.floatToRawIntBits(rounded[i]) + 127) << 23);
    }
  }
}
