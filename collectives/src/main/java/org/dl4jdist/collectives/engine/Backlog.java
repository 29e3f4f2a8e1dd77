package org.dl4jdist.collectives.engine;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A communicator's jobs that may not have ended. One thread at a time adds, and any may ask. */
final class Backlog {
  private final List<Job> messages = new ArrayList<>();
  private int tidyAt = 1;

  /** Collectives end in order, so the last one stands for all. */
  private volatile @Nullable Job lastCollective;

  Job add(Job job) {
    if (job.purpose instanceof Job.Collective) {
      lastCollective = job;
    } else {
      addMessage(job);
    }
    return job;
  }

  @Nullable Job lastCollective() {
    return lastCollective;
  }

  private synchronized void addMessage(Job job) {
    if (messages.size() >= tidyAt) {
      messages.removeIf(Job::isDone);
      tidyAt = 2 * messages.size() + 1;
    }
    messages.add(job);
  }

  synchronized List<Job> pending() {
    List<Job> pending = new ArrayList<>(messages);
    Job last = lastCollective;
    if (last != null) {
      pending.add(last);
    }
    pending.removeIf(Job::isDone);
    return pending;
  }

  boolean isPending() {
    return !pending().isEmpty();
  }
}
