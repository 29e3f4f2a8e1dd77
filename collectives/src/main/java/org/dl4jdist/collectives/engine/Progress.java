package org.dl4jdist.collectives.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.transport.Connector;
import org.dl4jdist.collectives.transport.SelectorReactor;
import org.jspecify.annotations.Nullable;

/**
 * A rank's progress engine. It advances all unfinished jobs of all communicators in turn, so none
 * can wait on another for its turn.
 *
 * <p>Whichever thread holds the lock drives, and it alone touches tasks and connections. A caller
 * that waits drives, so a blocking call involves no second thread. A background thread drives while
 * there is work and nobody waits, and steps aside when somebody does.
 */
final class Progress {
  /** An engine that never sleeps lets the watchdog look after this many passes. */
  private static final int PASSES_PER_LOOK = 1024;

  private final Control control;
  private final SelectorReactor reactor;
  private final Connector connector;
  private final Watchdog watchdog;
  private final Spin spin;
  private final ReentrantLock driver = new ReentrantLock();
  private final Queue<Job> submitted = new ConcurrentLinkedQueue<>();
  private final Queue<Thread> waiters = new ConcurrentLinkedQueue<>();

  /** How many threads need the lock for something other than driving; all drivers yield to them. */
  private final AtomicInteger demands = new AtomicInteger();

  private final List<Job> jobs = new ArrayList<>();
  private int passes;
  private long waitedNanos;

  /** Whether the last driver left work undone. */
  private volatile boolean leftover;

  private volatile boolean closed;
  private volatile boolean reported;
  private volatile boolean failedCalls;
  private volatile @Nullable Thread background;

  Progress(Control control, SelectorReactor reactor, Connector connector, boolean crowded) {
    this.control = control;
    this.reactor = reactor;
    this.connector = connector;
    watchdog = new Watchdog(control);
    spin = new Spin(crowded);
  }

  /** Starts a job and returns. What it can do at once, such as a small send, is done at once. */
  void submit(Job job) {
    submitted.add(job);
    if (!isDriver() && driver.tryLock()) {
      try {
        pass();
      } finally {
        stepDown();
      }
    } else {
      reactor.wake();
      handOver();
    }
  }

  /** Starts a job and waits for its end. */
  void run(Job job) {
    if (driver.tryLock()) {
      try {
        admit();
        jobs.add(job);
        drive(job);
      } finally {
        stepDown();
      }
    } else {
      submitted.add(job);
    }
    job.await();
  }

  /** Waits for the end of a job that has been submitted. */
  void await(Job job) {
    checkMayWait();
    while (!job.isDone() && takeOverUnlessDone(job)) {
      try {
        drive(job);
      } finally {
        stepDown();
      }
    }
  }

  /** Runs an action on tasks or connections while no other thread drives. */
  void exclusively(Runnable action) {
    demands.incrementAndGet();
    takeOverUnlessDone(null);
    demands.decrementAndGet();
    try {
      action.run();
    } finally {
      stepDown();
    }
  }

  /** Returns whether this thread is inside the engine, as what is chained to a future is. */
  boolean isDriver() {
    return driver.isHeldByCurrentThread();
  }

  /** Returns whether a thread is waiting for its turn to drive, or for a job's end. */
  boolean keepsWaiting(Thread thread) {
    return waiters.contains(thread);
  }

  /** Refuses to wait inside the engine, where nothing could end the wait. */
  void checkMayWait() {
    if (isDriver()) {
      throw new IllegalStateException(
          "What is chained to a call's future must not wait for another call on the same thread;"
              + " use the future's ...Async methods");
    }
  }

  /** Returns the job's failure in the form to throw, and notes that the caller knows of it. */
  DistributedException report(DistributedException failure) {
    noteReported();
    return Reports.here(failure);
  }

  void noteReported() {
    reported = true;
  }

  boolean hasReported() {
    return reported;
  }

  /** Returns whether the job's failure has ended any call of this rank. */
  boolean hasFailedCalls() {
    return failedCalls;
  }

  String waitingIn() {
    return watchdog.waitingIn();
  }

  /** Returns the time that callers have spent with nothing to do but wait; it may lag. */
  long waitedNanos() {
    return waitedNanos;
  }

  /** Ends the background thread. The caller holds the lock. */
  void stop() {
    closed = true;
    LockSupport.unpark(background);
  }

  /** Returns true with the lock held, or false if another thread has finished the job meanwhile. */
  private boolean takeOverUnlessDone(@Nullable Job job) {
    if (tryToDrive(job)) {
      return true;
    }
    Thread self = Thread.currentThread();
    boolean interrupted = false;
    boolean driving = false;
    waiters.add(self);
    while ((job == null || !job.isDone()) && !driving) {
      driving = tryToDrive(job);
      if (!driving) {
        reactor.wake();
        LockSupport.parkNanos(this, Watchdog.PERIOD_NANOS);
        if (Thread.interrupted()) {
          interrupted = true;
          abortForInterrupt(job);
        }
      }
    }
    waiters.remove(self);
    if (!driving) {
      handOver();
    }
    if (interrupted) {
      self.interrupt();
    }
    return driving;
  }

  private boolean tryToDrive(@Nullable Job job) {
    return (job == null || demands.get() == 0) && driver.tryLock();
  }

  private void drive(Job job) {
    while (!job.isDone() && demands.get() == 0) {
      if (pass()) {
        waitedNanos += spin.end();
      } else if (!spin.again()) {
        if (Thread.currentThread().isInterrupted()) {
          abortForInterrupt(job);
        }
        sleep();
      }
    }
  }

  /** A call cannot be taken back, and its buffers must be safe to free when it throws. */
  private void abortForInterrupt(@Nullable Job job) {
    if (job != null) {
      control.abort(new InterruptedException("interrupted in " + job.describe()));
    }
  }

  private void driveInBackground() {
    while (!closed) {
      if (waiters.isEmpty() && hasWork() && driver.tryLock()) {
        try {
          while (!closed && waiters.isEmpty() && (isBusy() || !submitted.isEmpty())) {
            if (pass()) {
              spin.end();
            } else if (isBusy() && !spin.again()) {
              sleep();
            }
          }
        } finally {
          stepDown();
        }
      } else {
        LockSupport.park(this);
      }
    }
  }

  /** Advances every job once, and returns whether anything moved. */
  private boolean pass() {
    admit();
    DistributedException failure = control.failure();
    if (failure != null) {
      return failAll(failure);
    }
    try {
      boolean moved = reactor.hasBacklog() && connector.catchUp();
      for (int i = 0; i < jobs.size(); i++) {
        moved |= jobs.get(i).advance();
      }
      if (moved) {
        retire();
      }
      if (++passes % PASSES_PER_LOOK == 0) {
        watchdog.look(jobs);
      }
      return moved;
    } catch (RuntimeException | Error e) {
      return failAll(control.abort(e));
    }
  }

  private void admit() {
    while (!submitted.isEmpty()) {
      jobs.add(submitted.remove());
    }
  }

  private void retire() {
    int kept = 0;
    for (int i = 0; i < jobs.size(); i++) {
      Job job = jobs.get(i);
      if (!job.isDone()) {
        jobs.set(kept++, job);
      }
    }
    if (kept < jobs.size()) {
      while (jobs.size() > kept) {
        jobs.remove(jobs.size() - 1);
      }
      if (kept == 0) {
        watchdog.forget();
      }
      wakeWaiters();
    }
  }

  private boolean failAll(DistributedException failure) {
    for (Job job : jobs) {
      if (!job.isDone()) {
        if (!(job.purpose instanceof Job.Closing)) {
          failedCalls = true;
        }
        job.end(failure);
      }
    }
    retire();
    return true;
  }

  private void sleep() {
    try {
      watchdog.look(jobs);
      if (!connector.prepareToSleep()) {
        if (needsPolling()) {
          reactor.nap();
        } else {
          reactor.sleep(Watchdog.PERIOD_NANOS);
        }
      }
    } catch (RuntimeException | Error e) {
      control.abort(e);
    }
  }

  private boolean needsPolling() {
    for (int i = 0; i < jobs.size(); i++) {
      if (jobs.get(i).task.needsPolling()) {
        return true;
      }
    }
    return false;
  }

  private boolean isBusy() {
    return !jobs.isEmpty() || (reactor.hasBacklog() && control.failure() == null);
  }

  private boolean hasWork() {
    return leftover || !submitted.isEmpty();
  }

  private void stepDown() {
    spin.end();
    if (leftover != isBusy()) {
      leftover = isBusy();
    }
    driver.unlock();
    handOver();
  }

  /** Sees to it that somebody drives if there is need: a waiting caller, or else the background. */
  private void handOver() {
    if (!wakeWaiters() && hasWork()) {
      Thread thread = background;
      LockSupport.unpark(thread == null ? startBackground() : thread);
    }
  }

  private boolean wakeWaiters() {
    boolean any = !waiters.isEmpty();
    if (any) {
      waiters.forEach(LockSupport::unpark);
    }
    return any;
  }

  private synchronized Thread startBackground() {
    Thread thread = background;
    if (thread == null) {
      thread = new Thread(this::driveInBackground, "dl4j-dist-progress-" + control.rank());
      thread.setDaemon(true);
      background = thread;
      thread.start();
    }
    return thread;
  }
}
