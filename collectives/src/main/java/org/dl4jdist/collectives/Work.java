package org.dl4jdist.collectives;

import java.util.concurrent.CompletableFuture;

/**
 * A call that has started. It goes on in the background; until it has ended, its input must not be
 * changed and its output must not be used.
 */
public interface Work {
  /**
   * Blocks until the call has ended on this rank.
   *
   * @throws DistributedException if a rank failed, the ranks' calls disagree, or the timeout passed
   */
  void await();

  /**
   * Makes later work on a CUDA stream wait for the call, without blocking the host. For a call on
   * host memory this is {@link #await()}.
   *
   * @param stream a {@code CUstream}
   */
  default void awaitOn(long stream) {
    await();
  }

  /**
   * Returns whether the call has ended, well or badly, so that {@link #await()} would not block.
   */
  boolean isDone();

  /**
   * Returns whether the call has ended badly. Unlike {@link #await()}, asking does not keep {@code
   * close} from throwing the failure.
   */
  default boolean hasFailed() {
    return isDone() && toFuture().isCompletedExceptionally();
  }

  /**
   * Returns a future that ends as the call does. What is chained to it may run on one of the
   * library's threads, and must not wait there for another call. Cancelling it has no effect on the
   * call.
   */
  CompletableFuture<Void> toFuture();
}
