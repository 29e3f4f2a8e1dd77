package org.dl4jdist.collectives.backend.mpi;

import java.util.Optional;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.foreign.Transfer;
import org.dl4jdist.collectives.executor.host.Arithmetic;
import org.dl4jdist.collectives.memory.Memory;
import org.jspecify.annotations.Nullable;

/**
 * One call in MPI's terms. MPI would run successive collectives side by side, so this one starts
 * only when the one before it, whose output may be its input, has ended.
 */
final class MpiTransfer implements Transfer {
  private final Call call;
  private final Requests requests;
  private final Reductions reductions;
  private final int rank;
  private final int ranks;
  private @Nullable MpiTransfer previous;
  private boolean started;
  private boolean ended;

  /** Where MPI writes the output, if that cannot be the output itself. */
  private Buffer result;

  MpiTransfer(
      Call call,
      Requests requests,
      Reductions reductions,
      int rank,
      int ranks,
      @Nullable MpiTransfer previous) {
    this.call = call;
    this.requests = requests;
    this.reductions = reductions;
    this.rank = rank;
    this.ranks = ranks;
    this.previous = previous;
    this.result = call.output();
  }

  @Override
  public boolean poll() {
    if (!started && (previous == null || previous.ended)) {
      previous = null;
      started = true;
      start(call.output(), call.input());
    }
    if (started && !ended && requests.poll()) {
      ended = true;
      if (call.writesOutput(rank)) {
        copy(result, call.output());
        if (call.reduction() == ReduceOp.AVG) {
          Arithmetic.divide(call.output(), ranks);
        }
      }
    }
    return ended;
  }

  private void start(Buffer output, Buffer input) {
    int root = call.peer();
    switch (call.operation()) {
      case ALL_REDUCE -> requests.allReduce(output, input, operation());
      case REDUCE -> requests.reduce(output, input, operation(), root, rank == root);
      case BROADCAST -> {
        if (rank == root) {
          copy(input, output);
        }
        requests.broadcast(output, root);
      }
      case ALL_GATHER -> allGather(output, input);
      case REDUCE_SCATTER -> reduceScatter(output, input);
      case GATHER -> gather(output, input, root);
      case SCATTER -> scatter(output, input, root);
      case ALL_TO_ALL -> allToAll(output, input);
      case BARRIER -> requests.barrier();
      case SEND -> requests.send(input, call.peer(), call.tag());
      case RECEIVE -> requests.receive(output, call.peer(), call.tag());
    }
  }

  private void allGather(Buffer output, Buffer input) {
    Parts parts = parts(call.outputParts());
    copy(input, part(output, parts, rank));
    if (output.count() > 0 && requests.fits(output.count())) {
      requests.allGather(output, parts);
      return;
    }
    for (int owner = 0; owner < ranks; owner++) {
      requests.broadcast(part(output, parts, owner), owner);
    }
  }

  private void reduceScatter(Buffer output, Buffer input) {
    Parts parts = parts(call.inputParts());
    if (input.count() > 0 && requests.fits(input.count())) {
      // In place, MPI would put the result at the start of the input. It also refuses equal
      // addresses when this rank's part is empty.
      if (output.count() == 0 || output.overlaps(input)) {
        result = requests.temporary(output.count(), call.type());
      }
      requests.reduceScatter(result, input, parts, operation());
      return;
    }
    for (int owner = 0; owner < ranks; owner++) {
      requests.reduce(output, part(input, parts, owner), operation(), owner, owner == rank);
    }
  }

  private void gather(Buffer output, Buffer input, int root) {
    if (rank != root) {
      requests.send(input, root, 0);
      return;
    }
    Parts parts = parts(call.outputParts());
    for (int peer = 0; peer < ranks; peer++) {
      if (peer == rank) {
        copy(input, part(output, parts, peer));
      } else {
        requests.receive(part(output, parts, peer), peer, 0);
      }
    }
  }

  private void scatter(Buffer output, Buffer input, int root) {
    if (rank != root) {
      requests.receive(output, root, 0);
      return;
    }
    Parts parts = parts(call.inputParts());
    for (int peer = 0; peer < ranks; peer++) {
      if (peer == rank) {
        copy(part(input, parts, peer), output);
      } else {
        requests.send(part(input, parts, peer), peer, 0);
      }
    }
  }

  private void allToAll(Buffer output, Buffer input) {
    if (output.overlaps(input)) {
      result = requests.temporary(output.count(), call.type());
    }
    if (!call.isUneven() && input.count() > 0 && requests.fits(input.count())) {
      requests.allToAll(result, input, ranks);
      return;
    }
    Parts incoming = parts(call.outputParts());
    Parts outgoing = parts(call.inputParts());
    for (int step = 0; step < ranks; step++) {
      int from = (rank + ranks - step) % ranks;
      int to = (rank + step) % ranks;
      requests.receive(part(result, incoming, from), from, 0);
      requests.send(part(input, outgoing, to), to, 0);
    }
  }

  private Object operation() {
    return reductions.operation(call.type(), call.reduction());
  }

  private Parts parts(@Nullable Parts uneven) {
    return Optional.ofNullable(uneven).orElseGet(() -> Parts.balanced(call.count(ranks), ranks));
  }

  private static Buffer part(Buffer whole, Parts parts, int owner) {
    return whole.slice(parts.offset(owner), parts.count(owner));
  }

  private static void copy(Buffer from, Buffer to) {
    Memory.copy(from.address(), to.address(), to.bytes());
  }
}
