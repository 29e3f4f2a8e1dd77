package org.dl4jdist.collectives.backend;

import java.util.List;
import java.util.ServiceLoader;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/**
 * A way to run collectives. To add one, implement this with a public constructor that takes nothing
 * and loads no native library, and name the class in {@code
 * META-INF/services/org.dl4jdist.collectives.backend.Backend}.
 */
public interface Backend {
  /** Returns the value of {@code DL4J_DIST_BACKEND} that selects this backend, in lower case. */
  String name();

  /** Joins the job that the settings describe, and returns the group of all its ranks. */
  Communicator open(Settings settings);

  /**
   * Joins a job with the backend that the settings name.
   *
   * @throws IllegalArgumentException if there is no such backend; the message lists those present
   */
  static Communicator connect(Settings settings) {
    return named(settings.get(Variable.BACKEND)).open(settings);
  }

  /**
   * Returns the backend with the given name.
   *
   * @throws IllegalArgumentException if there is none; the message lists those present
   */
  static Backend named(String name) {
    List<Backend> backends =
        ServiceLoader.load(Backend.class, Backend.class.getClassLoader()).stream()
            .map(ServiceLoader.Provider::get)
            .toList();
    for (Backend backend : backends) {
      if (backend.name().equalsIgnoreCase(name)) {
        return backend;
      }
    }
    throw new IllegalArgumentException(
        "There is no backend '%s'. Set %s to one of %s."
            .formatted(
                Log.printable(name),
                Variable.BACKEND,
                backends.stream().map(Backend::name).sorted().toList()));
  }
}
