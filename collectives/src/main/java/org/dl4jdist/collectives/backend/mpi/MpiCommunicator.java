package org.dl4jdist.collectives.backend.mpi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.backend.foreign.Transfer;
import org.jspecify.annotations.Nullable;

/** A group over two MPI communicators, so that no message of the user's matches a collective's. */
final class MpiCommunicator implements Communicator {
  /** The largest tag that every MPI must take. */
  private static final int MAX_TAG = 32767;

  private final MpiJob job;
  private final @Nullable MpiCommunicator parent;
  private final Object collectives;
  private final Object messages;
  private final int rank;
  private final int size;
  private final List<MpiCommunicator> children = new CopyOnWriteArrayList<>();
  private final List<Work> unfinished = new ArrayList<>();

  /** Each rank's node. A collective finds them, so they are added after construction. */
  private final List<Integer> nodes = new ArrayList<>();

  private @Nullable MpiTransfer lastCollective;
  private volatile boolean closed;

  private MpiCommunicator(MpiJob job, @Nullable MpiCommunicator parent, Object collectives) {
    this.job = job;
    this.parent = parent;
    this.collectives = collectives;
    this.messages = job.duplicate(collectives);
    this.rank = job.process.mpi.callForInt("MPI_Comm_rank", collectives);
    this.size = job.process.mpi.callForInt("MPI_Comm_size", collectives);
  }

  static Communicator world(MpiJob job, String host) {
    var world =
        new MpiCommunicator(job, null, job.duplicate(job.process.mpi.get(Constant.COMM_WORLD)));
    List<String> hosts =
        ByteCollectives.allGather(world, host.getBytes(UTF_8)).stream()
            .map(bytes -> new String(bytes, UTF_8))
            .toList();
    List<String> distinct = hosts.stream().distinct().toList();
    hosts.forEach(name -> world.nodes.add(distinct.indexOf(name)));
    return world;
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public int localRank() {
    return parent != null
        ? parent.localRank()
        : (int) IntStream.range(0, rank).filter(other -> nodeOf(other) == nodeOf(rank)).count();
  }

  @Override
  public int nodeOf(int rank) {
    return nodes.get(rank);
  }

  @Override
  public Work submit(Call call) {
    return submitAll(List.of(call));
  }

  @Override
  public Work submitAll(List<Call> calls) {
    if (closed) {
      throw new IllegalStateException("Rank " + job.rank + " used a group that it has closed");
    }
    calls.forEach(this::check);
    Work work = job.poller.start(calls, () -> transfer(calls));
    synchronized (unfinished) {
      unfinished.removeIf(Work::isDone);
      unfinished.add(work);
    }
    return work;
  }

  private void check(Call call) {
    call.check(rank, size);
    if (!call.device().isHost()) {
      throw new IllegalArgumentException(
          "The mpi backend takes host memory, but %s is on %s. Use the engine or nccl backend."
              .formatted(call, call.device()));
    }
    if (call.tag() > MAX_TAG) {
      throw new IllegalArgumentException(
          "The mpi backend takes tags up to " + MAX_TAG + ", so it cannot run " + call);
    }
  }

  private Transfer transfer(List<Call> calls) {
    List<Transfer> transfers = new ArrayList<>();
    for (Call call : calls) {
      boolean collective = !call.operation().isPointToPoint();
      Reductions reductions = job.process.reductions;
      Requests requests =
          new Requests(
              job.process.mpi,
              collective ? collectives : messages,
              reductions.datatype(call.type()),
              job.maxBytes / call.type().bytes());
      var transfer =
          new MpiTransfer(
              call, requests, reductions, rank, size, collective ? lastCollective : null);
      if (collective) {
        lastCollective = transfer;
      }
      transfers.add(transfer);
    }
    return () -> {
      transfers.removeIf(Transfer::poll);
      return transfers.isEmpty();
    };
  }

  @Override
  public Communicator split(int color, int key) {
    // This has a deadline, and once it has ended all ranks are about to enter the blocking call.
    List<ByteBuffer> choices =
        ByteCollectives.allGather(this, ByteBuffer.allocate(8).putInt(color).putInt(key).array())
            .stream()
            .map(ByteBuffer::wrap)
            .toList();
    List<Integer> members =
        IntStream.range(0, size)
            .filter(other -> choices.get(other).getInt(0) == color)
            .boxed()
            .sorted(Comparator.comparingInt(other -> choices.get(other).getInt(4)))
            .toList();
    // MPI refuses negative colours, and a group's first rank names it just as well.
    Object split =
        job.process.mpi.callForHandle(
            "MPI_Comm_split", collectives, members.get(0), members.indexOf(rank));
    MpiCommunicator world = world();
    var child = new MpiCommunicator(job, world, split);
    members.forEach(member -> child.nodes.add(nodeOf(member)));
    world.children.add(child);
    return child;
  }

  private MpiCommunicator world() {
    return parent == null ? this : parent;
  }

  @Override
  public long bytesSent() {
    throw new UnsupportedOperationException(
        "MPI does not say how many bytes it sends; the engine backend does");
  }

  @Override
  public void beforeExit(Runnable task) {
    job.process.beforeExit(task);
  }

  @Override
  public void abort(Throwable cause) {
    job.poller.fail(cause);
  }

  @Override
  public Optional<DistributedException> failure() {
    return job.poller.failure();
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    try {
      children.forEach(MpiCommunicator::close);
      synchronized (unfinished) {
        unfinished.removeIf(Work::isDone);
        unfinished.forEach(Work::await);
      }
    } finally {
      job.free(messages);
      job.free(collectives);
      if (parent == null) {
        job.close();
      } else {
        parent.children.remove(this);
      }
    }
  }
}
