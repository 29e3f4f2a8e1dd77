package org.dl4jdist.group;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.Work;

/** Work on buffers that has ended only once its results are in the user's arrays. */
final class ArrayWork implements Work {
  private final Work onBuffers;
  private final List<BoundCall> calls;
  private boolean finished;

  ArrayWork(Work onBuffers, List<BoundCall> calls) {
    this.onBuffers = onBuffers;
    this.calls = calls;
  }

  @Override
  public void await() {
    onBuffers.await();
    finish();
  }

  @Override
  public void awaitOn(long stream) {
    if (calls.stream().anyMatch(BoundCall::copiesBack)) {
      onBuffers.await();
    } else {
      onBuffers.awaitOn(stream);
    }
    finish();
  }

  @Override
  public boolean isDone() {
    if (!onBuffers.isDone()) {
      return false;
    }
    if (!hasFailed()) {
      finish();
    }
    return true;
  }

  @Override
  public boolean hasFailed() {
    return onBuffers.hasFailed();
  }

  @Override
  public CompletableFuture<Void> toFuture() {
    // A copy, so that cancelling it cannot keep the results from the arrays.
    return onBuffers.toFuture().thenRun(this::finish).copy();
  }

  private synchronized void finish() {
    if (!finished) {
      calls.forEach(BoundCall::finish);
      finished = true;
    }
  }
}
