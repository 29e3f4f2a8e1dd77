package org.dl4jdist.collectives.engine;

import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Settings;

/** The built-in backend, which needs nothing but Java. */
public final class EngineBackend implements Backend {
  /** Creates the backend; {@link java.util.ServiceLoader} does. */
  public EngineBackend() {}

  @Override
  public String name() {
    return "engine";
  }

  @Override
  public Communicator open(Settings settings) {
    return Engine.join(settings);
  }
}
