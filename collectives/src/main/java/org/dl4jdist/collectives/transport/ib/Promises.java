package org.dl4jdist.collectives.transport.ib;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.jspecify.annotations.Nullable;

/**
 * The buffers that callers have promised to keep. Each is registered with an adapter when that
 * first sends from it, so a job that stays on one node locks no memory.
 */
final class Promises implements AutoCloseable {
  private record Promise(
      long address, long bytes, Map<Hca, Optional<Hca.Keys>> keys, Resources registrations) {}

  private final Log log;
  private final List<Promise> promises = new ArrayList<>();
  private boolean warned;

  Promises(Log log) {
    this.log = log;
  }

  /** Adds a promise, and returns what takes it back. */
  synchronized Runnable add(long address, long bytes) {
    Promise promise = new Promise(address, bytes, new HashMap<>(), new Resources());
    promises.add(promise);
    return () -> remove(promise);
  }

  private synchronized void remove(Promise promise) {
    promises.remove(promise);
    promise.registrations.close();
  }

  /** Returns the keys with which an adapter can read a range, or null if it must be copied. */
  synchronized Hca.@Nullable Keys keys(Hca hca, long address, long bytes) {
    for (int i = 0; i < promises.size(); i++) {
      Promise promise = promises.get(i);
      if (promise.address <= address && address + bytes <= promise.address + promise.bytes) {
        Optional<Hca.Keys> keys = promise.keys.get(hca);
        return (keys == null ? register(hca, promise) : keys).orElse(null);
      }
    }
    return null;
  }

  private Optional<Hca.Keys> register(Hca hca, Promise promise) {
    Optional<Hca.Keys> keys = Optional.empty();
    try {
      keys = Optional.of(hca.register(promise.registrations, promise.address, promise.bytes, 0));
    } catch (DeclinedException e) {
      log.log(
          warned ? Log.Level.INFO : Log.Level.WARN,
          "A buffer is sent through copies: {}",
          e.getMessage());
      warned = true;
    }
    promise.keys.put(hca, keys);
    return keys;
  }

  @Override
  public synchronized void close() {
    List.copyOf(promises).forEach(this::remove);
  }
}
