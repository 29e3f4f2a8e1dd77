package org.dl4jdist.collectives.engine;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.executor.Task;
import org.jspecify.annotations.Nullable;

/** A task as the progress engine tracks it, and as its caller waits for it. */
final class Job implements Work {
  /** What a job is for, which tells the watchdog whom it waits for. */
  sealed interface Purpose {}

  record Collective(Call call, Signature signature) implements Purpose {}

  record Messages(List<Call> calls) implements Purpose {}

  record Closing() implements Purpose {}

  final Task task;
  final Audit audit;
  final Purpose purpose;

  /** Whether the task has moved since the watchdog last looked. */
  boolean moved = true;

  long stalledSince;

  private final Progress progress;

  /** The communicator's previous collective, until that has ended. */
  private @Nullable Job previous;

  private volatile boolean done;
  private @Nullable DistributedException failure;
  private volatile @Nullable CompletableFuture<Void> future;

  Job(Progress progress, Task task, Audit audit, Purpose purpose, @Nullable Job previous) {
    this.progress = progress;
    this.task = task;
    this.audit = audit;
    this.purpose = purpose;
    this.previous = previous;
  }

  /** Returns whether an earlier collective has yet to end. */
  boolean isQueued() {
    if (previous != null && previous.done) {
      previous = null;
    }
    return previous != null;
  }

  /** Resumes the task, and ends the job if it can. Returns whether anything happened. */
  boolean advance() {
    boolean queued = isQueued();
    // A kernel is already running, and needs its proxy whatever is ahead of it.
    if (queued && purpose instanceof Collective next && next.signature.onHost()) {
      return false;
    }
    boolean advanced = !task.isDone() && task.advance();
    moved |= advanced;
    if (!queued && task.isDone()) {
      end(null);
      return true;
    }
    return advanced;
  }

  void end(@Nullable DistributedException cause) {
    failure = cause;
    previous = null;
    done = true;
    CompletableFuture<Void> asked = future;
    if (asked != null) {
      complete(asked);
    }
  }

  @Override
  public void await() {
    if (!done) {
      progress.await(this);
    }
    throwIfFailed();
  }

  @Override
  public boolean hasFailed() {
    return done && failure != null;
  }

  private void throwIfFailed() {
    if (failure != null) {
      throw progress.report(failure);
    }
  }

  @Override
  public void awaitOn(long stream) {
    if (done || !task.orderBefore(stream)) {
      await();
    }
  }

  @Override
  public boolean isDone() {
    return done;
  }

  @Override
  public synchronized CompletableFuture<Void> toFuture() {
    CompletableFuture<Void> asked = future;
    if (asked == null) {
      asked = new CompletableFuture<>();
      future = asked;
    }
    if (done) {
      complete(asked);
    }
    return asked.copy();
  }

  private void complete(CompletableFuture<Void> asked) {
    if (failure == null) {
      asked.complete(null);
    } else {
      asked.completeExceptionally(progress.report(failure));
    }
  }

  boolean isPatient() {
    return purpose instanceof Messages messages
        ? messages.calls.stream().allMatch(Call::isPatient)
        : purpose instanceof Collective collective && collective.call.isPatient();
  }

  /** Returns words for this job. Ranks that are in the same collective use the same words. */
  String describe() {
    Members members = audit.members();
    if (purpose instanceof Collective collective) {
      Signature signature = collective.signature;
      String what =
          signature.inputParts() == null ? signature.describe() : signature.operation().label();
      return "call " + signature.number() + " of " + members.name() + " (" + what + ")";
    }
    if (purpose instanceof Messages messages) {
      return messages.calls.stream().map(this::describe).collect(Collectors.joining(" and "));
    }
    return "closing " + members.name();
  }

  private String describe(Call message) {
    return "%s of %d x %s %s rank %d with tag %d"
        .formatted(
            message.operation().label(),
            message.count(1),
            message.type(),
            message.operation() == Operation.SEND ? "to" : "from",
            audit.members().worldRank(message.peer()),
            message.tag());
  }
}
