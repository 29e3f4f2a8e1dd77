package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;

/** The host executor's reductions, for a backend whose own library lacks some of them. */
public final class Arithmetic {
  private static final ThreadLocal<Reducer> REDUCER = ThreadLocal.withInitial(Reducer::new);

  private Arithmetic() {}

  /** Combines the elements at {@code into} with those at {@code from}. An average only adds. */
  public static void accumulate(
      ElementType type, ReduceOp reduction, long into, long from, long count) {
    long bytes = count * type.bytes();
    REDUCER.get().reduce(type, reduction, new long[] {into, from}, new long[] {into}, bytes, 1);
  }

  /** Turns sums over so many ranks into averages. */
  public static void divide(Buffer sums, int ranks) {
    long[] inPlace = {sums.address()};
    REDUCER.get().reduce(sums.type(), ReduceOp.AVG, inPlace, inPlace, sums.bytes(), ranks);
  }
}
