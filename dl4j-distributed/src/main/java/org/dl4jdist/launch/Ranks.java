package org.dl4jdist.launch;

import java.io.IOException;

/** The ranks that a launcher is in charge of, which it can start any number of times. */
interface Ranks extends AutoCloseable {
  /** Starts one attempt at the job. Attempts count from 0. */
  void start(Supervisor supervisor, int attempt) throws IOException, InterruptedException;

  @Override
  default void close() throws IOException {}
}
