package org.dl4jdist.collectives.backend.mpi;

import com.sun.jna.Pointer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.ObjLongConsumer;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Parts;

/**
 * The MPI requests of one call, on one communicator. MPI's counts are ints, so data goes in pieces.
 */
final class Requests {
  /** A request, and for a receive the number of elements that it must bring; otherwise -1. */
  private record Request(Object handle, long expected, int peer) {}

  private final Mpi mpi;
  private final Object communicator;
  private final Object datatype;
  private final long maxCount;
  private final Queue<Request> open = new ArrayDeque<>();
  private final byte[] status = new byte[Mpi.STATUS_BYTES];

  /** MPI may read a request's arguments until it ends. */
  private final List<Buffer> held = new ArrayList<>();

  Requests(Mpi mpi, Object communicator, Object datatype, long maxCount) {
    this.mpi = mpi;
    this.communicator = communicator;
    this.datatype = datatype;
    this.maxCount = maxCount;
  }

  static Pointer address(Buffer buffer) {
    return new Pointer(buffer.address());
  }

  boolean fits(long count) {
    return count <= maxCount;
  }

  /** Returns what to pass as the input of a reduction or gather that writes to {@code output}. */
  Pointer inputFor(Buffer output, Buffer input) {
    return input.overlaps(output) ? mpi.inPlace() : address(input);
  }

  void barrier() {
    start("MPI_Ibarrier", communicator);
  }

  void allReduce(Buffer output, Buffer input, Object operation) {
    inPieces(
        input,
        (piece, offset) -> {
          Buffer to = output.slice(offset, piece.count());
          start(
              "MPI_Iallreduce",
              inputFor(to, piece),
              address(to),
              count(piece),
              datatype,
              operation,
              communicator);
        });
  }

  void reduce(Buffer output, Buffer input, Object operation, int root, boolean isRoot) {
    inPieces(
        input,
        (piece, offset) -> {
          Buffer to =
              isRoot ? output.slice(offset, piece.count()) : Buffer.allocate(0, input.type());
          start(
              "MPI_Ireduce",
              inputFor(to, piece),
              address(to),
              count(piece),
              datatype,
              operation,
              root,
              communicator);
        });
  }

  void broadcast(Buffer data, int root) {
    inPieces(
        data,
        (piece, offset) ->
            start("MPI_Ibcast", address(piece), count(piece), datatype, root, communicator));
  }

  /** Gathers in place: this rank's part is already in the output, which must fit one request. */
  void allGather(Buffer output, Parts parts) {
    start(
        "MPI_Iallgatherv",
        mpi.inPlace(),
        0,
        datatype,
        address(output),
        ints(parts, false),
        ints(parts, true),
        datatype,
        communicator);
  }

  /** The input must fit one request, and must not overlap the output. */
  void reduceScatter(Buffer output, Buffer input, Parts parts, Object operation) {
    start(
        "MPI_Ireduce_scatter",
        address(input),
        address(output),
        ints(parts, false),
        datatype,
        operation,
        communicator);
  }

  /** The input must fit one request, and must not overlap the output. */
  void allToAll(Buffer output, Buffer input, int ranks) {
    int count = count(input) / ranks;
    start(
        "MPI_Ialltoall",
        address(input),
        count,
        datatype,
        address(output),
        count,
        datatype,
        communicator);
  }

  void send(Buffer data, int peer, int tag) {
    inMessages(
        data,
        (piece, offset) ->
            start("MPI_Isend", address(piece), count(piece), datatype, peer, tag, communicator));
  }

  void receive(Buffer data, int peer, int tag) {
    inMessages(
        data,
        (piece, offset) -> {
          Object handle =
              mpi.callForHandle(
                  "MPI_Irecv", address(piece), count(piece), datatype, peer, tag, communicator);
          open.add(new Request(handle, piece.count(), peer));
        });
  }

  /** Allocates memory that lives as long as the requests do. */
  Buffer temporary(long count, ElementType type) {
    Buffer buffer = Buffer.allocate(count, type);
    held.add(buffer);
    return buffer;
  }

  /** Returns whether all requests have ended. */
  boolean poll() {
    for (Request request = open.peek(); request != null; request = open.peek()) {
      if (!mpi.test(request.handle, status)) {
        return false;
      }
      open.remove();
      // MPI refuses a message that is too long, but takes a short one in silence.
      int received = request.expected < 0 ? -1 : mpi.callForInt("MPI_Get_count", status, datatype);
      if (received != request.expected) {
        throw new CallMismatchException(
            "Expected %d elements from rank %d, which sent %s"
                .formatted(
                    request.expected, request.peer, received < 0 ? "another type" : received));
      }
    }
    return true;
  }

  private void start(String function, Object... arguments) {
    open.add(new Request(mpi.callForHandle(function, arguments), -1, -1));
  }

  private void inPieces(Buffer data, ObjLongConsumer<Buffer> action) {
    for (long offset = 0; offset < data.count(); offset += maxCount) {
      action.accept(data.slice(offset, Math.min(maxCount, data.count() - offset)), offset);
    }
  }

  /** A message ends with a short piece, even an empty one, so unequal lengths are always seen. */
  private void inMessages(Buffer data, ObjLongConsumer<Buffer> action) {
    inPieces(data, action);
    if (data.count() % maxCount == 0) {
      action.accept(data.slice(0, 0), data.count());
    }
  }

  private Pointer ints(Parts parts, boolean offsets) {
    Buffer ints = temporary(parts.size(), ElementType.INT32);
    var view = ints.view();
    for (int rank = 0; rank < parts.size(); rank++) {
      view.putInt((int) (offsets ? parts.offset(rank) : parts.count(rank)));
    }
    return address(ints);
  }

  private static int count(Buffer piece) {
    return (int) piece.count();
  }
}
