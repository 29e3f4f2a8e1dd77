package org.dl4jdist.collectives.rendezvous;

import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** A few small values that all ranks of a job can see. */
public interface Store extends Closeable {
  /** The largest value, in bytes. */
  int MAX_VALUE_BYTES = 1 << 20;

  /** Returns an empty store for ranks that are threads of this JVM. */
  static Store inMemory() {
    return new MemoryStore();
  }

  /** Sets a key, replacing any earlier value. */
  void set(String key, byte[] value) throws IOException;

  /** Returns the value of a key, or nothing if no rank has set it within {@code wait}. */
  Optional<byte[]> get(String key, Duration wait) throws IOException;

  /** Releases what this rank holds. Values that it set may disappear. */
  @Override
  default void close() throws IOException {}
}
