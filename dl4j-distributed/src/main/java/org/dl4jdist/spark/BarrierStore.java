package org.dl4jdist.spark;

import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.BarrierTaskContext;
import org.dl4jdist.collectives.rendezvous.Store;

/**
 * A store over Spark's barrier. Each key costs one all-gather, so rank 0 sets it once and every
 * other rank reads it. Spark ends the wait when a task fails, or at its own barrier timeout.
 */
final class BarrierStore implements Store {
  private final BarrierTaskContext context;
  private final Map<String, byte[]> values = new HashMap<>();

  BarrierStore(BarrierTaskContext context) {
    this.context = context;
  }

  @Override
  public void set(String key, byte[] value) {
    values.put(key, fromRankZero(value));
  }

  @Override
  public Optional<byte[]> get(String key, Duration wait) {
    return Optional.of(values.computeIfAbsent(key, unused -> fromRankZero(new byte[0])));
  }

  private byte[] fromRankZero(byte[] own) {
    return Base64.getDecoder()
        .decode(context.allGather(Base64.getEncoder().encodeToString(own))[0]);
  }

  @Override
  public String toString() {
    return "Spark's barrier";
  }
}
