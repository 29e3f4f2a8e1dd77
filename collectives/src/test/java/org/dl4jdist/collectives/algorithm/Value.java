package org.dl4jdist.collectives.algorithm;

import java.util.BitSet;
import java.util.List;

/**
 * The symbolic content of a chunk.
 *
 * @param chunk which chunk of the inputs it was made from, as an index into the array with parts
 * @param ranks whose inputs it holds
 * @param order a hash of the order in which they were combined, which decides the rounding
 * @param divided whether an average has been divided
 */
record Value(int chunk, BitSet ranks, long order, boolean divided) {
  static Value input(int rank, int chunk) {
    BitSet ranks = new BitSet();
    ranks.set(rank);
    return new Value(chunk, ranks, rank + 1, false);
  }

  static Value reduce(List<Value> sources) {
    Value first = sources.get(0);
    if (sources.size() == 1) {
      return first;
    }
    BitSet ranks = new BitSet();
    long order = 0;
    for (Value source : sources) {
      Verifier.require(source.chunk == first.chunk, "combines different chunks");
      Verifier.require(!ranks.intersects(source.ranks), "takes a contribution twice");
      ranks.or(source.ranks);
      order = Long.rotateLeft((order ^ source.order) * 0x9E3779B97F4A7C15L, 29) + 1;
    }
    return new Value(first.chunk, ranks, order, false);
  }

  Value divide(int size) {
    Verifier.require(ranks.cardinality() == size, "divides an average before it is complete");
    Verifier.require(!divided, "divides an average twice");
    return new Value(chunk, ranks, order, true);
  }
}
