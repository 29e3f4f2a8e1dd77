package org.dl4jdist.collectives.conformance;

import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Parts;

/** A case as one rank sees it: the calls that it makes, and the output that it must get. */
final class Expectation {
  private final Case of;
  private final Operation operation;
  private final Values values;
  private final int rank;
  private final int ranks;
  private final int root;
  private final Parts inputParts;
  private final Parts outputParts;

  Expectation(Case of, int rank, int ranks) {
    this.of = of;
    this.operation = of.operation();
    this.values = new Values(of, ranks);
    this.rank = rank;
    this.ranks = ranks;
    this.root = Math.floorMod(values.hash(-1, 0), ranks);
    this.inputParts = parts(to -> count(rank, to));
    this.outputParts = parts(from -> count(from, rank));
  }

  private Parts parts(IntToLongFunction count) {
    return Parts.of(IntStream.range(0, ranks).mapToLong(count).toArray());
  }

  /** Returns how many elements of one rank's input are meant for another. */
  private long count(int from, int to) {
    if (operation == Operation.BARRIER) {
      return 0;
    }
    if (!isUneven()) {
      return of.count();
    }
    long hash =
        values.hash(operation.partsOutput() ? -2 - from : -2, operation.partsInput() ? to : -1);
    return (hash & 3) == 0 ? 0 : Math.floorMod(hash >> 2, of.count() + 1);
  }

  private boolean isUneven() {
    return of.uneven() && (operation.partsInput() || operation.partsOutput());
  }

  long inputCount() {
    return operation.partsInput() ? inputParts.total() : count(rank, rank);
  }

  long outputCount() {
    return operation.partsOutput() ? outputParts.total() : count(rank, rank);
  }

  boolean isInPlace() {
    return of.inPlace() && operation != Operation.SEND;
  }

  /** Returns where the input begins in the memory that it shares with the output, in place. */
  long inputOffset() {
    return operation.partsOutput() && !operation.partsInput() ? outputParts.offset(rank) : 0;
  }

  /** Returns where the output begins in the memory that it shares with the input, in place. */
  long outputOffset() {
    return operation.partsInput() && !operation.partsOutput() ? inputParts.offset(rank) : 0;
  }

  long input(long index) {
    return values.input(rank, index);
  }

  boolean hasOutput() {
    return (operation != Operation.REDUCE && operation != Operation.GATHER) || rank == root;
  }

  /** Returns the bits of each element of the output. */
  long[] output() {
    long[] output = new long[(int) outputCount()];
    if (operation.partsOutput()) {
      for (int from = 0; from < ranks; from++) {
        int sender = from;
        long start = operation.partsInput() ? parts(to -> count(sender, to)).offset(rank) : 0;
        for (int i = 0; i < outputParts.count(from); i++) {
          output[(int) outputParts.offset(from) + i] = values.input(from, start + i);
        }
      }
      return output;
    }
    int from = operation == Operation.SEND ? Math.floorMod(rank - root, ranks) : root;
    for (int i = 0; i < output.length; i++) {
      long index = outputOffset() + i;
      output[i] = operation.reduces() ? values.reduced(index) : values.input(from, index);
    }
    return output;
  }

  List<Call> calls(Buffer output, Buffer input) {
    if (operation == Operation.SEND) {
      int tag = Math.floorMod(of.seed(), 5);
      return List.of(
          Call.send(input, (rank + root) % ranks, tag),
          Call.receive(output, Math.floorMod(rank - root, ranks), tag));
    }
    Call call =
        switch (operation) {
          case ALL_REDUCE -> Call.allReduce(output, input, of.reduction());
          case BROADCAST -> Call.broadcast(output, input, root);
          case REDUCE -> Call.reduce(output, input, of.reduction(), root);
          case ALL_GATHER -> Call.allGather(output, input);
          case REDUCE_SCATTER -> Call.reduceScatter(output, input, of.reduction());
          case GATHER -> Call.gather(output, input, root);
          case SCATTER -> Call.scatter(output, input, root);
          case ALL_TO_ALL -> Call.allToAll(output, input);
          default -> Call.barrier();
        };
    if (isUneven() && operation.partsInput()) {
      call = call.withInputParts(inputParts);
    }
    if (isUneven() && operation.partsOutput()) {
      call = call.withOutputParts(outputParts);
    }
    return List.of(call);
  }
}
