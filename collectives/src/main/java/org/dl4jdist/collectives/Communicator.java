package org.dl4jdist.collectives;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * One rank's handle on a group of ranks.
 *
 * <p>All ranks submit the same collectives in the same order, and these end in that order. Sends
 * and receives are matched by peer and tag, apart from the collectives. Communicators are
 * independent: a call on one never queues behind a call on another. Any thread may use a
 * communicator, but the order of calls from different threads is the caller's to fix.
 *
 * <p>A failure is final, and is shared by the world and every group split from it: waiting and
 * later calls throw a {@link DistributedException} with the first cause.
 */
public interface Communicator extends AutoCloseable {
  /** Returns this rank's number, from 0 to {@code size() - 1}. */
  int rank();

  /** Returns the number of ranks. */
  int size();

  /** Returns this rank's number among the world's ranks on its node; a split does not change it. */
  int localRank();

  /** Returns a number that two ranks share exactly if they are on the same node. */
  int nodeOf(int rank);

  /**
   * Starts a call and returns at once.
   *
   * @throws IllegalArgumentException if {@link Call#check} refuses the call; nothing was sent
   * @throws IllegalStateException if this communicator is closed
   */
  Work submit(Call call);

  /**
   * Starts several calls as one, so that its sends and receives cannot wait for each other. All are
   * checked before any is started.
   */
  Work submitAll(List<Call> calls);

  /** Runs a call to its end. This may be quicker than waiting for {@link #submit}. */
  default void run(Call call) {
    submit(call).await();
  }

  /**
   * Divides the ranks into new groups. This is a collective.
   *
   * @param color ranks that pass the same number form a group
   * @param key orders the ranks of a group; ties keep their present order
   */
  Communicator split(int color, int key);

  /**
   * Promises that a buffer stays allocated until the registration is closed, so that a network card
   * may read and write it with no copy. Calls on it, or on slices of it, give the same results
   * either way. This is not a collective.
   */
  default Registration register(Buffer buffer) {
    return () -> {};
  }

  /**
   * Returns how many bytes of data this rank has sent to others, through the world and all groups
   * split from it.
   *
   * @throws UnsupportedOperationException if the backend cannot tell
   */
  long bytesSent();

  /**
   * Offers a fact about this rank, such as its training step, to {@code dl4j-dist status}. The
   * supplier is asked on another thread, and must not block. A backend may ignore it.
   */
  default void publish(String name, Supplier<?> value) {}

  /**
   * Runs a task when the JVM shuts down, as on SIGTERM, while calls still work. A backend that is
   * not told of a shutdown runs it from a hook of its own.
   */
  default void beforeExit(Runnable task) {
    Runtime.getRuntime().addShutdownHook(new Thread(task, "dl4j-dist-exit"));
  }

  /** Fails the whole job: every rank's calls throw, naming this rank and the cause. */
  void abort(Throwable cause);

  /** Returns the job's first failure, if this rank knows of one. This never blocks. */
  Optional<DistributedException> failure();

  /**
   * Waits for this rank's calls and gives back what the group holds. Closing the world closes every
   * group split from it. Closing twice does nothing, nor does closing throw a failure that a call
   * has already thrown.
   *
   * @throws DistributedException if a call failed or the ranks' last calls disagreed, and no call
   *     has said so
   */
  @Override
  void close();

  /** A promise made with {@link #register}. */
  interface Registration extends AutoCloseable {
    /** Takes the promise back. No call on the buffer may be running. */
    @Override
    void close();
  }
}
