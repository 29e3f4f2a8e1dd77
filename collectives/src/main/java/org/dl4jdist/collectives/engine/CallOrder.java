package org.dl4jdist.collectives.engine;

import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** The lock that fixes the order of one communicator's calls. */
@SuppressWarnings("serial") // A subclass only to learn the owner.
final class CallOrder extends ReentrantLock {
  private static final long RETRY_NANOS = 10_000;

  private final Progress progress;

  CallOrder(Progress progress) {
    this.progress = progress;
  }

  /**
   * Takes the lock. A GPU call holds it while the engine makes its connections, and what is chained
   * to a future holds the engine, so that one is refused rather than left to deadlock.
   */
  @Override
  public void lock() {
    if (!progress.isDriver()) {
      super.lock();
      return;
    }
    while (!tryLock()) {
      Thread owner = getOwner();
      if (owner != null && progress.keepsWaiting(owner) && owner.equals(getOwner())) {
        throw new IllegalStateException(
            "What is chained to a call's future cannot start a call while thread "
                + owner.getName()
                + " is connecting the group's GPUs; use the future's ...Async methods");
      }
      LockSupport.parkNanos(RETRY_NANOS);
    }
  }
}
