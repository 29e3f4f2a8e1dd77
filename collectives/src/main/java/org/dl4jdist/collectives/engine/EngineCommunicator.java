package org.dl4jdist.collectives.engine;

import java.lang.ref.Reference;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.transport.FifoShape;

/** The built-in communicator. */
final class EngineCommunicator implements Communicator {
  private final Engine engine;
  private final Members members;
  private final Planner planner;
  private final Backlog backlog = new Backlog();
  private final Audit audit;
  private final Dispatcher dispatcher;
  private final CallOrder order;
  private long splits;
  private boolean closed;

  EngineCommunicator(Engine engine, Members members, Planner planner, FifoShape shape) {
    this.engine = engine;
    this.members = members;
    this.planner = planner;
    order = new CallOrder(engine.progress);
    audit = engine.audits.open(members, backlog::isPending);
    dispatcher = new Dispatcher(engine, this, audit, backlog, planner, shape);
  }

  @Override
  public int rank() {
    return members.rank();
  }

  @Override
  public int size() {
    return members.size();
  }

  @Override
  public int localRank() {
    return engine.control.localRank();
  }

  @Override
  public int nodeOf(int rank) {
    return engine.control.peers().get(members.worldRank(rank)).node();
  }

  @Override
  public void run(Call call) {
    call.check(rank(), size());
    engine.progress.checkMayWait();
    engine.progress.run(start(call));
  }

  @Override
  public Work submit(Call call) {
    call.check(rank(), size());
    Job job = start(call);
    engine.progress.submit(job);
    return job;
  }

  @Override
  public Work submitAll(List<Call> calls) {
    calls.forEach(call -> call.check(rank(), size()));
    List<Job> jobs = new ArrayList<>();
    order.lock();
    try {
      startAll(calls, jobs);
    } finally {
      order.unlock();
      jobs.forEach(engine.progress::submit);
    }
    return new Works(jobs);
  }

  private Job start(Call call) {
    order.lock();
    try {
      checkUsable();
      return dispatcher.job(call);
    } finally {
      order.unlock();
    }
  }

  private void startAll(List<Call> calls, List<Job> jobs) {
    checkUsable();
    // Preparing may wait for a collective, which must not queue behind jobs that nobody drives yet.
    calls.stream().filter(call -> !call.device().isHost()).forEach(dispatcher::device);
    List<Call> deviceMessages = new ArrayList<>();
    for (Call call : calls) {
      if (call.operation().isPointToPoint() && !call.device().isHost()) {
        deviceMessages.add(call);
      } else {
        jobs.add(dispatcher.job(call));
      }
    }
    if (!deviceMessages.isEmpty()) {
      jobs.add(dispatcher.deviceMessages(deviceMessages));
    }
  }

  private void checkUsable() {
    if (closed) {
      throw new IllegalStateException(
          "Rank " + members.worldRank(rank()) + " has closed " + members.name());
    }
    DistributedException failure = engine.control.failure();
    if (failure != null) {
      throw engine.progress.report(failure);
    }
  }

  @Override
  public Communicator split(int color, int key) {
    Buffer all = Buffer.allocate(2L * size(), ElementType.INT32);
    IntBuffer pairs = all.view().asIntBuffer().put(2 * rank(), color).put(2 * rank() + 1, key);
    run(Call.allGather(all, all.slice(2L * rank(), 2)));
    int[] chosen =
        IntStream.range(0, size())
            .filter(member -> pairs.get(2 * member) == color)
            .boxed()
            .sorted(Comparator.comparingInt(member -> pairs.get(2 * member + 1)))
            .mapToInt(Integer::intValue)
            .toArray();
    Reference.reachabilityFence(all);
    List<Integer> worldRanks = Arrays.stream(chosen).mapToObj(members::worldRank).toList();
    order.lock();
    try {
      long id = Signature.mix(Signature.mix(members.id(), ++splits), color);
      int rank = worldRanks.indexOf(members.worldRank(rank()));
      return engine.open(new Members(id, worldRanks, rank), planner.split(chosen));
    } finally {
      order.unlock();
    }
  }

  @Override
  public Registration register(Buffer buffer) {
    if (!buffer.device().isHost() || buffer.count() == 0) {
      return () -> {};
    }
    Runnable undo = engine.connector.register(buffer.address(), buffer.bytes());
    return () -> {
      undo.run();
      Reference.reachabilityFence(buffer);
    };
  }

  @Override
  public long bytesSent() {
    return engine.bytesSent();
  }

  @Override
  public void publish(String name, Supplier<?> value) {
    engine.control.publish(name, value);
  }

  @Override
  public void beforeExit(Runnable task) {
    engine.control.beforeExit(task);
  }

  @Override
  public void abort(Throwable cause) {
    engine.control.abort(cause);
    engine.progress.noteReported();
  }

  @Override
  public Optional<DistributedException> failure() {
    return Optional.ofNullable(engine.control.failure());
  }

  @Override
  public void close() {
    engine.close(this, members.id() == Members.WORLD);
  }

  Audit audit() {
    return audit;
  }

  long ownBytesSent() {
    return dispatcher.bytesSent();
  }

  void abortKernels() {
    dispatcher.abortKernels();
  }

  /** Refuses all further calls, and returns false if they were refused already. */
  boolean refuseCalls() {
    order.lock();
    try {
      boolean wasOpen = !closed;
      closed = true;
      return wasOpen;
    } finally {
      order.unlock();
    }
  }

  boolean hasPendingCalls() {
    return backlog.isPending();
  }

  boolean mustWaitToClose() {
    return hasPendingCalls() || needsConfirmation();
  }

  /** A rank that only sent in its last collective does not know that the others agreed. */
  private boolean needsConfirmation() {
    Signature last = audit.ledger().last();
    return size() > 1 && last != null && !last.hearsFromAll();
  }

  /**
   * Waits until the calls have ended, are known to agree and are sent; returns whether they did.
   */
  boolean finishCalls() {
    boolean needed = mustWaitToClose();
    backlog.pending().forEach(engine.progress::await);
    long since = System.nanoTime();
    Condition settled =
        new Condition(
            () -> {
              long now = System.nanoTime();
              return (!needsConfirmation() || audit.confirm(now - since, now))
                  && engine.connector.flush(members.id());
            });
    Job closing = new Job(engine.progress, settled, audit, new Job.Closing(), null);
    engine.progress.submit(closing);
    engine.progress.await(closing);
    return !needed || !closing.hasFailed();
  }

  /** Frees the executors and connections. Only the driving thread calls this. */
  void release() {
    try {
      dispatcher.close();
    } finally {
      engine.connector.disconnect(members.id());
    }
  }
}
