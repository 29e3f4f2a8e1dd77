package org.dl4jdist.collectives.engine;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.Work;

/** Calls that were started as one. Waiting for any of them drives them all. */
record Works(List<Job> jobs) implements Work {
  @Override
  public void await() {
    jobs.forEach(Job::await);
  }

  @Override
  public void awaitOn(long stream) {
    jobs.forEach(job -> job.awaitOn(stream));
  }

  @Override
  public boolean isDone() {
    return jobs.stream().allMatch(Job::isDone);
  }

  @Override
  public boolean hasFailed() {
    return isDone() && jobs.stream().anyMatch(Job::hasFailed);
  }

  @Override
  public CompletableFuture<Void> toFuture() {
    return CompletableFuture.allOf(
        jobs.stream().map(Job::toFuture).toArray(CompletableFuture<?>[]::new));
  }
}
