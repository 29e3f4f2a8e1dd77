package org.dl4jdist.collectives.executor;

import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.Request;

/** One communicator, as its executors see it. Ranks are numbered within it unless stated. */
public interface Group {
  /** Returns this rank's number. */
  int rank();

  /** Returns the number of ranks. */
  int size();

  /** Returns a rank's number in the world. */
  int worldRank(int rank);

  /** Names one of this communicator's connections. */
  Lane lane(Lane.Use use, int channel);

  /**
   * Starts connecting to a rank, which asks for the other end of the same lane. Ask once for each
   * lane and direction. The engine wakes when the future ends, and closes the connection with the
   * communicator. If connecting fails the job does, and the future never ends.
   */
  CompletableFuture<Connection> connect(int rank, boolean sending, Request request);

  /**
   * Blocks the caller until a future has ended, while the engine runs and watches for faults,
   * disagreement and the timeout. A task must not call this.
   */
  void await(CompletableFuture<?> future);

  /**
   * Reports a slot from the given rank whose signature or size is not what this rank's oldest
   * unfinished collective expects. The task accepts nothing and goes on returning false; the engine
   * finds out what each rank passed and fails the job.
   */
  void disagreed(int rank);
}
