package org.dl4jdist.collectives.engine;

import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.Request;
import org.jspecify.annotations.Nullable;

/** The view of a communicator that its executors get. */
final class Membership implements Group {
  private final Engine engine;
  private final Audit audit;
  private final Members members;

  /** What is being launched on a GPU, to which any wait for connections is put down. */
  Job.@Nullable Purpose launching;

  Membership(Engine engine, Audit audit) {
    this.engine = engine;
    this.audit = audit;
    members = audit.members();
  }

  @Override
  public int rank() {
    return members.rank();
  }

  @Override
  public int size() {
    return members.size();
  }

  @Override
  public int worldRank(int rank) {
    return members.worldRank(rank);
  }

  @Override
  public Lane lane(Lane.Use use, int channel) {
    return new Lane(members.id(), use, channel);
  }

  @Override
  public CompletableFuture<Connection> connect(int rank, boolean sending, Request request) {
    return engine.connector.connect(worldRank(rank), sending, request);
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Waking cannot fail.
  public void await(CompletableFuture<?> future) {
    if (launching == null) {
      throw new IllegalStateException("An executor may wait only while it launches a call");
    }
    if (!future.isDone()) {
      engine.progress.checkMayWait();
      future.whenComplete((result, failure) -> engine.wake());
      Condition ended = new Condition(future::isDone);
      engine.progress.run(new Job(engine.progress, ended, audit, launching, null));
    }
  }

  @Override
  public void disagreed(int rank) {
    audit.refusedSlot(worldRank(rank));
  }
}
