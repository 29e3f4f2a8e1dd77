package org.dl4jdist.collectives.backend.mpi;

import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** The backend named {@code mpi}. */
public final class MpiBackend implements Backend {
  /** Some MPIs also keep a request's size in bytes in an int. */
  private static final long MAX_REQUEST_BYTES = 1 << 30;

  private final long maxRequestBytes;

  /** Creates the backend, and loads nothing. */
  public MpiBackend() {
    this(MAX_REQUEST_BYTES);
  }

  MpiBackend(long maxRequestBytes) {
    this.maxRequestBytes = maxRequestBytes;
  }

  @Override
  public String name() {
    return "mpi";
  }

  @Override
  public Communicator open(Settings settings) {
    MpiJob job = new MpiJob(MpiProcess.start(settings), settings, maxRequestBytes);
    return MpiCommunicator.world(job, settings.get(Variable.HOSTID).orElseGet(Host::identity));
  }
}
