package org.dl4jdist.launch;

import java.util.Optional;

/** A process under a {@link Supervisor}: a rank, or the link to another host's ranks. */
interface Child {
  Process process();

  /** Asks it to end, which gives its ranks SIGTERM. */
  void terminate();

  /** Waits for its last output and says how it failed, if it did so unasked. It has ended. */
  Optional<Failure> finish() throws InterruptedException;
}
