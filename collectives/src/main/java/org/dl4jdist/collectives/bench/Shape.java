package org.dl4jdist.collectives.bench;

import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.ReduceOp;

/**
 * A call, but for its size. As in nccl-tests, a size is the larger array's bytes, and a count is
 * the elements in one rank's part of it, or in the whole where it has no parts.
 */
record Shape(Operation operation, ElementType type, ReduceOp reduction, int root, int ranks) {
  long count(long size) {
    return size / type.bytes() / parts();
  }

  int parts() {
    return operation.partsInput() || operation.partsOutput() ? ranks : 1;
  }

  /** These two would send bytes that they have already overwritten. */
  boolean worksInPlace() {
    return operation != Operation.SEND && operation != Operation.ALL_TO_ALL;
  }

  /** Returns what turns a call's bandwidth into that of the busiest link. */
  double busFactor() {
    double others = (ranks - 1.0) / ranks;
    return operation == Operation.ALL_REDUCE ? 2 * others : parts() > 1 ? others : 1;
  }

  /** Returns a rank's calls, in place if {@code from} and {@code to} are the same memory. */
  List<Call> calls(int rank, long count, Buffer to, Buffer from) {
    long own = to.overlaps(from) && parts() > 1 ? rank * count : 0;
    Buffer in = operation.partsInput() ? view(from, 0, count * ranks) : view(from, own, count);
    Buffer out = operation.partsOutput() ? view(to, 0, count * ranks) : view(to, own, count);
    return switch (operation) {
      case ALL_REDUCE -> List.of(Call.allReduce(out, in, reduction));
      case BROADCAST -> List.of(Call.broadcast(out, in, root));
      case REDUCE -> List.of(Call.reduce(out, in, reduction, root));
      case ALL_GATHER -> List.of(Call.allGather(out, in));
      case REDUCE_SCATTER -> List.of(Call.reduceScatter(out, in, reduction));
      case GATHER -> List.of(Call.gather(out, in, root));
      case SCATTER -> List.of(Call.scatter(out, in, root));
      case ALL_TO_ALL -> List.of(Call.allToAll(out, in));
      case BARRIER -> List.of(Call.barrier());
      case SEND, RECEIVE ->
          List.of(Call.send(in, (rank + 1) % ranks, 0), Call.receive(out, previous(rank), 0));
    };
  }

  int previous(int rank) {
    return (rank + ranks - 1) % ranks;
  }

  private Buffer view(Buffer memory, long offset, long count) {
    return Buffer.at(memory.address(), memory.bytes() / type.bytes(), type, memory.device(), memory)
        .slice(offset, count);
  }
}
