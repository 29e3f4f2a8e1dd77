package org.dl4jdist.collectives.bench;

import java.util.ServiceLoader;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Communicator;

/** One rank's memory on one kind of device. Only the thread that opened it uses it. */
public interface BenchMemory extends AutoCloseable {
  /** Returns that many UINT8 elements, which last until {@link #close}. */
  Buffer allocate(long bytes);

  /** Fills {@code to} from the start of {@code from}, ready for a call on the default stream. */
  void write(Buffer to, byte[] from);

  /** Copies {@code from} to the start of {@code to}. */
  void read(Buffer from, byte[] to);

  @Override
  void close();

  /**
   * A value of {@code --device}. Implementations load no native library before {@link #open}, and
   * are named in {@code META-INF/services/org.dl4jdist.collectives.bench.BenchMemory$Provider}.
   */
  interface Provider {
    /** Returns the value of {@code --device} that selects this provider. */
    String name();

    /** Opens the device that belongs to this rank. */
    BenchMemory open(Communicator world);

    /** Returns the provider with the given name, or throws with a list of those present. */
    static Provider named(String name) {
      var providers =
          ServiceLoader.load(Provider.class, Provider.class.getClassLoader()).stream()
              .map(ServiceLoader.Provider::get)
              .toList();
      return providers.stream()
          .filter(provider -> provider.name().equals(name))
          .findFirst()
          .orElseThrow(
              () ->
                  new IllegalArgumentException(
                      "--device takes one of %s, not '%s'"
                          .formatted(providers.stream().map(Provider::name).toList(), name)));
    }
  }
}
