package org.dl4jdist.collectives.conformance;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;

/**
 * Checks that another memory reduces as the host does where the cases' small, exact values cannot
 * tell: in rounding and overflow, and on subnormals, signed zeros and NaNs.
 */
public final class ArbitraryBits {
  private static final int COUNT = 1024;

  private ArbitraryBits() {}

  /**
   * Runs on a group of two, whose results do not depend on the order of summation.
   *
   * @throws AssertionError naming the first element that differs
   */
  public static void check(Communicator pair, Arena arena) {
    Arena host = Arena.host();
    for (ElementType type : ElementType.values()) {
      for (ReduceOp reduction : ReduceOp.values()) {
        if (type != ElementType.BOOL && reduction.supports(type)) {
          long[] expected = reduce(pair, host, type, reduction);
          long[] actual = reduce(pair, arena, type, reduction);
          int wrong = Arrays.mismatch(expected, actual);
          if (wrong >= 0) {
            throw new AssertionError(
                "%s of %s: element %d has bits %x, and on the host %x"
                    .formatted(reduction, type, wrong, actual[wrong], expected[wrong]));
          }
        }
      }
    }
  }

  private static long[] reduce(Communicator pair, Arena arena, ElementType type, ReduceOp how) {
    Buffer bytes = arena.upload(values(type, pair.rank()));
    Buffer data = Buffer.at(bytes.address(), COUNT, type, bytes.device(), bytes);
    pair.run(Call.allReduce(data, data, how));
    return bits(ByteBuffer.wrap(arena.download(bytes)), type);
  }

  /** Random bits, after every pairing of both zeros and a NaN (or 0, the least value and -1). */
  private static byte[] values(ElementType type, int rank) {
    byte[] bytes = new byte[COUNT * type.bytes()];
    new Random(rank).nextBytes(bytes);
    for (int i = 0; i < 9; i++) {
      int kind = rank == 0 ? i / 3 : i % 3;
      for (int b = 0; b < type.bytes(); b++) {
        boolean sign = kind == 1 && b == type.bytes() - 1;
        bytes[i * type.bytes() + b] = (byte) (kind == 2 ? 0xFF : sign ? 0x80 : 0);
      }
    }
    return bytes;
  }

  /** Returns each element's bits, with one pattern for all NaNs. */
  private static long[] bits(ByteBuffer bytes, ElementType type) {
    int width = type.bytes();
    long infinity =
        switch (type) {
          case FLOAT16 -> 0x7C00;
          case BFLOAT16 -> 0x7F80;
          case FLOAT32 -> 0x7F80_0000;
          case FLOAT64 -> 0x7FF0_0000_0000_0000L;
          default -> Long.MAX_VALUE;
        };
    long[] bits = new long[COUNT];
    for (int i = 0; i < COUNT; i++) {
      for (int b = 0; b < width; b++) {
        bits[i] |= (bytes.get() & 0xFFL) << (8 * b);
      }
      if ((bits[i] & ~(1L << (8 * width - 1))) > infinity) {
        bits[i] = -1;
      }
    }
    return bits;
  }
}
