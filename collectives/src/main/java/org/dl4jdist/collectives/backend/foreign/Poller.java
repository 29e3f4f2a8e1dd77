package org.dl4jdist.collectives.backend.foreign;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.Work;
import org.jspecify.annotations.Nullable;

/**
 * Turns one rank's {@link Transfer}s into {@link Work} with a deadline. A caller that waits does
 * the polling; otherwise a thread does. Transfers are made and polled under one lock, oldest first.
 */
public final class Poller implements AutoCloseable {
  private static final long WATCH_INTERVAL = TimeUnit.MILLISECONDS.toNanos(10);
  private static final long EAGER_WAIT = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long NAP = TimeUnit.MICROSECONDS.toNanos(200);
  private static final long IDLE_NAP = TimeUnit.SECONDS.toNanos(1);

  private final int rank;
  private final Duration timeout;
  private final Runnable watch;
  private final Consumer<DistributedException> onFailure;
  private final Object lock = new Object();

  /** After a failure these stay, and keep alive the memory that the library may still write to. */
  private final List<Pending> pending = new ArrayList<>();

  private long watched = System.nanoTime();
  private @Nullable Thread thread;
  private volatile @Nullable DistributedException failure;
  private volatile boolean closed;

  /**
   * Creates a poller, whose thread starts with the first transfer.
   *
   * @param rank this rank in the world
   * @param watch runs now and then while anything is pending, and throws if the job has failed
   * @param onFailure is told of the first failure, under the lock
   */
  public Poller(
      int rank, Duration timeout, Runnable watch, Consumer<DistributedException> onFailure) {
    this.rank = rank;
    this.timeout = timeout;
    this.watch = watch;
    this.onFailure = onFailure;
  }

  /** Starts a transfer for the given calls. If starting it throws, the job fails. */
  public Work start(List<Call> calls, Supplier<Transfer> starter) {
    Pending work;
    try {
      synchronized (lock) {
        throwIfFailed();
        work = new Pending(calls, starter.get());
        pending.add(work);
        if (thread == null) {
          thread = new Thread(this::pollInBackground, "dl4j-dist-poller-" + rank);
          thread.setDaemon(true);
          thread.start();
        }
        LockSupport.unpark(thread);
      }
    } catch (DistributedException e) {
      throw fail(e);
    }
    pollAll();
    return work;
  }

  /** Fails everything that is pending or comes later, and returns the first failure. */
  public DistributedException fail(Throwable cause) {
    DistributedException first;
    List<Pending> failed;
    synchronized (lock) {
      first = record(cause);
      failed = List.copyOf(pending);
    }
    for (Pending work : failed) {
      work.result.completeExceptionally(first);
    }
    return first;
  }

  private DistributedException record(Throwable cause) {
    DistributedException first = failure;
    if (first == null) {
      first =
          cause instanceof DistributedException known
              ? known
              : new RankFailedException(rank, "Rank " + rank + " failed: " + cause, cause);
      failure = first;
      onFailure.accept(first);
    }
    return first;
  }

  private boolean hasFailed() {
    return failure != null;
  }

  /** Returns the first failure, if there has been one. */
  public Optional<DistributedException> failure() {
    return Optional.ofNullable(failure);
  }

  /** Waits for everything that is pending, unless the job has failed already. */
  public void drain() {
    List<Pending> all;
    synchronized (lock) {
      all = hasFailed() ? List.of() : List.copyOf(pending);
    }
    all.forEach(Pending::await);
  }

  /** Ends the thread. */
  @Override
  public void close() {
    synchronized (lock) {
      closed = true;
      LockSupport.unpark(thread);
    }
  }

  private void throwIfFailed() {
    DistributedException known = failure;
    if (known != null) {
      throw known;
    }
  }

  private void pollInBackground() {
    while (!closed && !hasFailed()) {
      LockSupport.parkNanos(pollAll() ? NAP : IDLE_NAP);
    }
  }

  /** Returns whether anything is still pending. */
  private boolean pollAll() {
    List<Pending> ended = new ArrayList<>();
    boolean more;
    synchronized (lock) {
      try {
        if (!hasFailed()) {
          pending.stream().filter(work -> work.transfer.poll()).forEach(ended::add);
          pending.removeAll(ended);
          watchOver();
        }
      } catch (RuntimeException e) {
        // Under the lock, so that no other thread polls a broken transfer and finds it ended.
        record(e);
      }
      more = !pending.isEmpty();
    }
    ended.forEach(work -> work.result.complete(null));
    failure().ifPresent(this::fail);
    return more;
  }

  private void watchOver() {
    long now = System.nanoTime();
    if (pending.isEmpty() || now - watched < WATCH_INTERVAL) {
      return;
    }
    watched = now;
    watch.run();
    for (Pending work : pending) {
      if (Duration.ofNanos(now - work.started).compareTo(timeout) > 0
          && work.calls.stream().noneMatch(Call::isPatient)) {
        throw new CollectiveTimeoutException(
            ("Rank %d waited %.1f s in %s. Another rank is stuck or made a different call; this"
                    + " backend cannot tell which, but DL4J_DIST_BACKEND=engine can.")
                .formatted(rank, timeout.toMillis() / 1e3, work.calls));
      }
    }
  }

  private final class Pending implements Work {
    final List<Call> calls;
    final Transfer transfer;
    final long started = System.nanoTime();
    final CompletableFuture<Void> result = new CompletableFuture<>();

    Pending(List<Call> calls, Transfer transfer) {
      this.calls = calls;
      this.transfer = transfer;
    }

    @Override
    @SuppressWarnings("ThreadPriorityCheck") // Ranks may outnumber cores, and MPI must be polled.
    public void await() {
      long since = System.nanoTime();
      while (!result.isDone()) {
        if (Thread.currentThread().isInterrupted()) {
          fail(new InterruptedException("interrupted while waiting in " + calls));
        }
        pollAll();
        if (System.nanoTime() - since < EAGER_WAIT) {
          Thread.yield();
        } else {
          LockSupport.parkNanos(NAP);
        }
      }
      if (result.isCompletedExceptionally()) {
        throwIfFailed();
      }
    }

    @Override
    public void awaitOn(long stream) {
      synchronized (lock) {
        throwIfFailed();
        if (!pending.contains(this) || transfer.orderBefore(stream)) {
          return;
        }
      }
      await();
    }

    @Override
    public boolean isDone() {
      return result.isDone();
    }

    @Override
    public CompletableFuture<Void> toFuture() {
      return result.copy();
    }
  }
}
