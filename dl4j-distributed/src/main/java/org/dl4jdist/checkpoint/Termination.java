package org.dl4jdist.checkpoint;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;

/**
 * Holds up the JVM's shutdown, as on SIGTERM, until the training thread has saved. The shutdown
 * thread touches no model: it raises a flag that the next step's opening exchange takes to all.
 */
final class Termination {
  private static final Logger LOG = LogManager.getLogger(Termination.class);
  private static final long LOOK_MILLIS = 100;

  private final Duration grace;
  private final CountDownLatch released = new CountDownLatch(1);
  private volatile Thread trainer = Thread.currentThread();
  private final Runnable request;

  Termination(Duration grace, Runnable request) {
    this.request = request;
    this.grace = grace;
  }

  void trainingOn(Thread thread) {
    trainer = thread;
  }

  /** Lets the shutdown go on, now or whenever it comes. */
  void release() {
    released.countDown();
  }

  /** What the shutdown runs. */
  void holdShutdown() {
    if (released.getCount() > 0) {
      request.run();
    }
    long start = System.nanoTime();
    try {
      while (canStillTrain() && !released.await(LOOK_MILLIS, TimeUnit.MILLISECONDS)) {
        if (System.nanoTime() - start > grace.toNanos()) {
          LOG.error(
              "No checkpoint was saved in the {} s after the request to terminate; the last one"
                  + " still stands. DL4J_DIST_GRACE sets this time.",
              grace.toMillis() / 1000.0);
          return;
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** A program that ends by itself, with its model still open, has no next step to wait for. */
  private boolean canStillTrain() {
    Thread thread = trainer;
    return thread.isAlive()
        && Arrays.stream(thread.getStackTrace())
            .noneMatch(frame -> frame.getClassName().equals("java.lang.Shutdown"));
  }
}
