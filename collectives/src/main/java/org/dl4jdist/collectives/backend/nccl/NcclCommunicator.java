package org.dl4jdist.collectives.backend.nccl;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.dl4jdist.collectives.ByteCollectives;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.backend.foreign.Poller;
import org.dl4jdist.collectives.backend.foreign.Transfer;

/** Gives calls on GPU memory to NCCL, and all else to an engine communicator of the same ranks. */
final class NcclCommunicator implements Communicator {
  private final Nccl nccl;
  private final Supplier<Lane> lanes;
  private final Duration timeout;
  private final Communicator host;
  private final Lane lane;
  private final Poller poller;
  private final List<NcclCommunicator> children = new CopyOnWriteArrayList<>();

  /** The {@code ncclComm_t}: 0 until it is made, and again once it is aborted or destroyed. */
  private final AtomicLong comm = new AtomicLong();

  private volatile boolean closed;

  private NcclCommunicator(Nccl nccl, Supplier<Lane> lanes, Duration timeout, Communicator host) {
    this.nccl = nccl;
    this.lanes = lanes;
    this.timeout = timeout;
    this.host = host;
    this.lane = lanes.get();
    this.poller = new Poller(host.rank(), timeout, this::watch, this::stopKernels);
  }

  /** Takes over the host communicator. This is a collective, and a failure fails all ranks. */
  static NcclCommunicator open(
      Nccl nccl, Supplier<Lane> lanes, Duration timeout, Communicator host) {
    try {
      var communicator = new NcclCommunicator(nccl, lanes, timeout, host);
      communicator.connect();
      return communicator;
    } catch (RuntimeException failure) {
      host.abort(failure);
      host.close();
      throw failure;
    }
  }

  private void connect() {
    var id = new Nccl.UniqueId();
    if (rank() == 0) {
      Nccl.check(nccl, nccl.ncclGetUniqueId(id.internal), "ncclGetUniqueId");
    }
    id.internal = ByteCollectives.broadcast(host, id.internal, 0);
    // ncclCommInitRank has no deadline and cannot be aborted, so it gets a thread to be stuck on.
    var connected = new CompletableFuture<Transfer>();
    Runnable connect =
        () ->
            launch(
                connected,
                () -> {
                  long[] handle = new long[1];
                  int result =
                      lane.onDevice(() -> nccl.ncclCommInitRank(handle, size(), id, rank()));
                  Nccl.check(nccl, result, "ncclCommInitRank");
                  comm.set(handle[0]);
                });
    Thread thread = new Thread(connect, "dl4j-dist-nccl-init");
    thread.setDaemon(true);
    thread.start();
    poller.start(List.of(Call.barrier()), () -> once(connected)).await();
  }

  @Override
  public Work submit(Call call) {
    return submitAll(List.of(call));
  }

  @Override
  public Work submitAll(List<Call> calls) {
    if (calls.stream().allMatch(call -> call.device().isHost())) {
      return host.submitAll(calls);
    }
    if (closed) {
      throw new IllegalStateException("Rank " + rank() + " used a group that it has closed");
    }
    calls.forEach(this::check);
    // A launch blocks while NCCL connects. The deadline runs by then, and its abort ends the
    // launch.
    synchronized (lane) {
      var launched = new CompletableFuture<Transfer>();
      Work work = poller.start(calls, () -> once(launched));
      launch(
          launched,
          () -> {
            calls.stream().mapToLong(Call::stream).distinct().forEach(lane::follow);
            lane.onDevice(
                () -> {
                  new NcclCalls(nccl, comm.get(), lane.stream(), rank(), size()).launch(calls);
                  return Nccl.SUCCESS;
                });
          });
      return work;
    }
  }

  private void check(Call call) {
    call.check(rank(), size());
    if (!call.device().equals(lane.device())) {
      throw new IllegalArgumentException(
          "Rank %d uses NCCL on %s, but %s is on %s"
              .formatted(rank(), lane.device(), call, call.device()));
    }
    NcclCalls.checkSupported(call);
  }

  private void launch(CompletableFuture<Transfer> launched, Runnable action) {
    try {
      action.run();
      launched.complete(lane.mark());
    } catch (RuntimeException failure) {
      poller.fail(failure);
    }
  }

  /** Stands for a transfer that is still being launched. */
  private static Transfer once(CompletableFuture<Transfer> launched) {
    return new Transfer() {
      @Override
      public boolean poll() {
        return launched.isDone() && launched.join().poll();
      }

      @Override
      public boolean orderBefore(long stream) {
        return launched.isDone() && launched.join().orderBefore(stream);
      }
    };
  }

  private void watch() {
    Optional<DistributedException> failure = host.failure();
    if (failure.isPresent()) {
      throw failure.get();
    }
    int[] result = new int[1];
    if (comm.get() != 0) {
      Nccl.check(nccl, nccl.ncclCommGetAsyncError(comm.get(), result), "ncclCommGetAsyncError");
    }
    if (result[0] != Nccl.IN_PROGRESS) {
      Nccl.check(nccl, result[0], "the background of rank " + rank());
    }
  }

  private void stopKernels(DistributedException failure) {
    host.abort(failure);
    long handle = comm.getAndSet(0);
    if (handle != 0) {
      nccl.ncclCommAbort(handle);
    }
  }

  @Override
  public Communicator split(int color, int key) {
    NcclCommunicator child = open(nccl, lanes, timeout, host.split(color, key));
    children.removeIf(earlier -> earlier.closed);
    children.add(child);
    return child;
  }

  @Override
  public int rank() {
    return host.rank();
  }

  @Override
  public int size() {
    return host.size();
  }

  @Override
  public int localRank() {
    return host.localRank();
  }

  @Override
  public int nodeOf(int rank) {
    return host.nodeOf(rank);
  }

  @Override
  public long bytesSent() {
    throw new UnsupportedOperationException(
        "NCCL does not say how many bytes it sends; the engine backend does");
  }

  @Override
  public void publish(String name, Supplier<?> value) {
    host.publish(name, value);
  }

  @Override
  public void beforeExit(Runnable task) {
    host.beforeExit(task);
  }

  @Override
  public void abort(Throwable cause) {
    host.abort(cause);
    poller.fail(host.failure().map(Throwable.class::cast).orElse(cause));
  }

  @Override
  public Optional<DistributedException> failure() {
    return host.failure();
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    try (host;
        lane;
        poller) {
      children.forEach(NcclCommunicator::close);
      host.failure().ifPresent(poller::fail);
      poller.drain();
      long handle = comm.getAndSet(0);
      if (handle != 0) {
        Nccl.check(nccl, nccl.ncclCommDestroy(handle), "ncclCommDestroy");
      }
    }
  }
}
