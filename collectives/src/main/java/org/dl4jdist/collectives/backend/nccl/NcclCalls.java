package org.dl4jdist.collectives.backend.nccl;

import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Parts;
import org.jspecify.annotations.Nullable;

/** Puts calls on a stream in NCCL's terms. Data that is only moved goes as bytes. */
record NcclCalls(Nccl nccl, long comm, long stream, int rank, int ranks) {
  private static final int BYTES = Nccl.dataType(ElementType.UINT8);

  /** Throws if NCCL has no way to run a call. */
  static void checkSupported(Call call) {
    String lacking = null;
    if (call.operation().reduces()
        && (Nccl.dataType(call.type()) < 0 || Nccl.redOp(call.reduction(), call.type()) < 0)) {
      lacking = call.reduction() + " of " + call.type();
    } else if (call.tag() != 0) {
      lacking = "tags";
    } else if (call.operation() == Operation.ALL_TO_ALL
        && call.input().address() != 0
        && call.input().address() == call.output().address()) {
      lacking = "all-to-all in place";
    }
    if (lacking != null) {
      throw new UnsupportedOperationException(
          "NCCL has no %s, so it cannot run %s. DL4J_DIST_BACKEND=engine can."
              .formatted(lacking, call));
    }
  }

  /** NCCL does not order the calls of a group, so each collective is a group of its own. */
  void launch(List<Call> calls) {
    for (Call call : calls) {
      if (!call.operation().isPointToPoint()) {
        asGroup(List.of(call));
      }
    }
    asGroup(calls.stream().filter(call -> call.operation().isPointToPoint()).toList());
  }

  private void asGroup(List<Call> calls) {
    if (calls.isEmpty()) {
      return;
    }
    check(nccl.ncclGroupStart());
    int ended;
    try {
      calls.forEach(call -> add(call, call.output(), call.input(), call.peer()));
    } finally {
      ended = nccl.ncclGroupEnd();
    }
    check(ended);
  }

  private void add(Call call, Buffer out, Buffer in, int peer) {
    int type = Nccl.dataType(call.type());
    int op = Nccl.redOp(call.reduction(), call.type());
    Operation operation = call.operation();
    if (operation == Operation.ALL_REDUCE) {
      check(nccl.ncclAllReduce(in.address(), out.address(), in.count(), type, op, comm, stream));
    } else if (operation == Operation.ALL_GATHER && !call.isUneven()) {
      check(nccl.ncclAllGather(in.address(), out.address(), in.bytes(), BYTES, comm, stream));
    } else if (operation == Operation.REDUCE_SCATTER && !call.isUneven()) {
      check(
          nccl.ncclReduceScatter(in.address(), out.address(), out.count(), type, op, comm, stream));
    } else if (operation == Operation.REDUCE) {
      reduce(call, out, in, peer);
    } else if (operation == Operation.BROADCAST) {
      broadcast(out, in, peer);
    } else if (operation == Operation.SEND) {
      send(in, peer);
    } else if (operation == Operation.RECEIVE) {
      receive(out, peer);
    } else {
      for (int other = 0; other < ranks; other++) {
        addPart(call, out, in, other);
      }
    }
  }

  /** Adds what concerns one other rank, for an operation that NCCL builds from simpler ones. */
  private void addPart(Call call, Buffer out, Buffer in, int other) {
    int root = call.peer();
    switch (call.operation()) {
      case ALL_GATHER -> broadcast(part(out, call.outputParts(), other), in, other);
      case REDUCE_SCATTER -> reduce(call, out, part(in, call.inputParts(), other), other);
      case GATHER -> {
        if (other == root) {
          send(in, root);
        }
        if (rank == root) {
          receive(part(out, call.outputParts(), other), other);
        }
      }
      case SCATTER -> {
        if (rank == root) {
          send(part(in, call.inputParts(), other), other);
        }
        if (other == root) {
          receive(out, root);
        }
      }
      case ALL_TO_ALL -> {
        send(part(in, call.inputParts(), other), other);
        receive(part(out, call.outputParts(), other), other);
      }
      default -> throw new IllegalArgumentException(call + " has no parts");
    }
  }

  private Buffer part(Buffer whole, @Nullable Parts uneven, int owner) {
    long even = whole.count() / ranks;
    return uneven == null
        ? whole.slice(even * owner, even)
        : whole.slice(uneven.offset(owner), uneven.count(owner));
  }

  private void reduce(Call call, Buffer out, Buffer in, int root) {
    int type = Nccl.dataType(call.type());
    int op = Nccl.redOp(call.reduction(), call.type());
    check(nccl.ncclReduce(in.address(), out.address(), in.count(), type, op, root, comm, stream));
  }

  private void broadcast(Buffer out, Buffer in, int root) {
    check(nccl.ncclBroadcast(in.address(), out.address(), out.bytes(), BYTES, root, comm, stream));
  }

  private void send(Buffer in, int peer) {
    check(nccl.ncclSend(in.address(), in.bytes(), BYTES, peer, comm, stream));
  }

  private void receive(Buffer out, int peer) {
    check(nccl.ncclRecv(out.address(), out.bytes(), BYTES, peer, comm, stream));
  }

  private void check(int result) {
    Nccl.check(nccl, result, "a call of rank " + rank);
  }
}
