package org.dl4jdist.collectives.conformance;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.ReduceOp;

/**
 * One call, described for all ranks and any number of them. SEND stands for a grouped ring in which
 * every rank sends to one rank and receives from another.
 *
 * @param count the elements in one part; for an uneven call, the most in any part
 * @param seed fixes the data, the root and the uneven counts
 */
public record Case(
    Operation operation,
    ElementType type,
    ReduceOp reduction,
    int count,
    boolean inPlace,
    boolean uneven,
    long seed) {
  private static final List<Operation> OPERATIONS =
      Arrays.stream(Operation.values()).filter(op -> op != Operation.RECEIVE).toList();

  /** Nothing, one, primes, and the edges of a vector, a chunk, a tile and small slots. */
  private static final int[] COUNTS = {
    0, 1, 2, 3, 7, 15, 16, 17, 61, 255, 256, 257, 1021, 1023, 1024, 1025, 2047, 2048, 2049, 4099,
    8191, 8192, 8193, 16381, 32767, 32768, 32769
  };

  /**
   * Returns every operation in every form, every type under every reduction, and one case of each
   * operation whose parts have {@code largeCount} elements.
   */
  public static List<Case> standard(int largeCount) {
    List<Case> cases = new ArrayList<>();
    for (Operation operation : OPERATIONS) {
      for (int count : new int[] {0, 1, 61, largeCount}) {
        boolean odd = count % 2 == 1;
        cases.add(of(operation, ElementType.FLOAT32, ReduceOp.SUM, count, odd, false, cases));
      }
      cases.add(of(operation, ElementType.FLOAT64, ReduceOp.AVG, 1021, false, false, cases));
      cases.add(of(operation, ElementType.INT8, ReduceOp.MAX, 257, false, true, cases));
      cases.add(of(operation, ElementType.INT32, ReduceOp.SUM, 1021, true, true, cases));
    }
    for (ElementType type : ElementType.values()) {
      for (ReduceOp reduction : ReduceOp.values()) {
        if (reduction.supports(type)) {
          cases.add(of(Operation.ALL_REDUCE, type, reduction, 131, false, false, cases));
        }
      }
    }
    return List.copyOf(cases);
  }

  /** Returns seeded random cases whose parts have at most {@code maxCount} elements. */
  public static List<Case> random(long seed, int cases, int maxCount) {
    Random random = new Random(seed);
    int[] counts = Arrays.stream(COUNTS).filter(count -> count <= maxCount).toArray();
    List<Case> result = new ArrayList<>();
    while (result.size() < cases) {
      ElementType type = pick(random, List.of(ElementType.values()));
      ReduceOp reduction = pick(random, List.of(ReduceOp.values()));
      if (reduction.supports(type)) {
        int count =
            random.nextInt(4) == 0
                ? random.nextInt(maxCount + 1)
                : counts[random.nextInt(counts.length)];
        result.add(
            new Case(
                pick(random, OPERATIONS),
                type,
                reduction,
                count,
                random.nextBoolean(),
                random.nextBoolean(),
                random.nextLong()));
      }
    }
    return List.copyOf(result);
  }

  private static Case of(
      Operation operation,
      ElementType type,
      ReduceOp reduction,
      int count,
      boolean inPlace,
      boolean uneven,
      List<Case> earlier) {
    return new Case(operation, type, reduction, count, inPlace, uneven, earlier.size());
  }

  private static <T> T pick(Random random, List<T> values) {
    return values.get(random.nextInt(values.size()));
  }
}
