package org.dl4jdist.collectives.conformance;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;

/**
 * A case's inputs and their naive reduction, as the bits of single elements. Floating-point inputs
 * are small integers whose sums and products are exact in any order, so results compare bit for
 * bit.
 */
public record Values(Case of, int ranks) {
  /** Returns a well-mixed number that depends on the case's seed and the arguments. */
  long hash(long first, long second) {
    long x = of.seed() * 0x9E3779B97F4A7C15L + first * 0xC2B2AE3D27D4EB4FL + second + 1;
    x = (x ^ (x >>> 30)) * 0xBF58476D1CE4E5B9L;
    x = (x ^ (x >>> 27)) * 0x94D049BB133111EBL;
    return x ^ (x >>> 31);
  }

  /** Returns one element of a rank's input. */
  public long input(int rank, long index) {
    return of.type().isFloating() && of.operation().reduces()
        ? floatingBits(floating(rank, index))
        : integer(rank, index);
  }

  /** Returns one element of the reduction of all inputs. */
  public long reduced(long index) {
    return of.type().isFloating() ? reducedFloating(index) : reducedInteger(index);
  }

  private double floating(int rank, long index) {
    long hash = hash(rank, index);
    if (of.reduction() != ReduceOp.PRODUCT) {
      return Math.floorMod(hash, 9) - 4;
    }
    int size = rank == index % ranks ? 3 : rank == (index + 1) % ranks ? 2 : 1;
    return hash < 0 ? -size : size;
  }

  private long integer(int rank, long index) {
    long hash = hash(rank, index);
    if (of.type() == ElementType.BOOL) {
      return hash & 1;
    }
    if (of.reduction() == ReduceOp.AVG && of.operation().reduces()) {
      return Math.floorMod(hash, 4) - (of.type().isUnsigned() ? 0L : 2L);
    }
    // Odd factors never multiply to zero.
    return narrow(of.reduction() == ReduceOp.PRODUCT ? hash | 1 : hash);
  }

  private long narrow(long value) {
    int spare = Long.SIZE - of.type().bytes() * Byte.SIZE;
    return of.type().isUnsigned() ? value << spare >>> spare : value << spare >> spare;
  }

  private long reducedInteger(long index) {
    boolean bool = of.type() == ElementType.BOOL;
    long result = integer(0, index);
    for (int rank = 1; rank < ranks; rank++) {
      long next = integer(rank, index);
      boolean less =
          of.type().isUnsigned() ? Long.compareUnsigned(next, result) < 0 : next < result;
      result =
          switch (of.reduction()) {
            case SUM, AVG -> bool ? result | next : result + next;
            case PRODUCT -> result * next;
            case MIN -> less ? next : result;
            case MAX -> less ? result : next;
            case BAND -> result & next;
            case BOR -> result | next;
            case BXOR -> result ^ next;
          };
    }
    return of.reduction() == ReduceOp.AVG ? narrow(result) / ranks : result;
  }

  private long reducedFloating(long index) {
    double result = floating(0, index);
    for (int rank = 1; rank < ranks; rank++) {
      double next = floating(rank, index);
      result =
          switch (of.reduction()) {
            case PRODUCT -> result * next;
            case MIN -> Math.min(result, next);
            case MAX -> Math.max(result, next);
            default -> result + next;
          };
    }
    return floatingBits(of.reduction() == ReduceOp.AVG ? result / ranks : result);
  }

  private long floatingBits(double value) {
    return switch (of.type()) {
      case FLOAT16 -> shortFloatBits((float) value, 10, 15);
      case BFLOAT16 -> shortFloatBits((float) value, 7, 127);
      case FLOAT32 -> Float.floatToRawIntBits((float) value);
      default -> Double.doubleToRawLongBits(value);
    };
  }

  /** Rounds zero or a normal number to nearest even, by arithmetic that no executor shares. */
  private static long shortFloatBits(float value, int fractionBits, int bias) {
    if (value == 0) {
      return 0;
    }
    int exponent = Math.getExponent(value);
    long significand = (long) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
    long magnitude = ((long) (exponent + bias - 1) << fractionBits) + significand;
    return value < 0 ? 0x8000 | magnitude : magnitude;
  }
}
