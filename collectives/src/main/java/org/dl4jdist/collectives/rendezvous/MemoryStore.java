package org.dl4jdist.collectives.rendezvous;

import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** The store of ranks that share a JVM. */
final class MemoryStore implements Store {
  private final Map<String, byte[]> values = new HashMap<>();

  @Override
  public synchronized void set(String key, byte[] value) {
    values.put(key, value.clone());
    notifyAll();
  }

  @Override
  public synchronized Optional<byte[]> get(String key, Duration wait)
      throws InterruptedIOException {
    long deadline = System.nanoTime() + wait.toNanos();
    try {
      while (!values.containsKey(key) && deadline - System.nanoTime() > 0) {
        TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for " + key);
    }
    return Optional.ofNullable(values.get(key)).map(byte[]::clone);
  }

  @Override
  public String toString() {
    return "this JVM's memory";
  }
}
