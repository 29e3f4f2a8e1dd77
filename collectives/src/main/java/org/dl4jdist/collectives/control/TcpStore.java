package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.dl4jdist.collectives.rendezvous.Polling;
import org.dl4jdist.collectives.rendezvous.Store;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** A store that rank 0 holds and the control channel reaches. */
final class TcpStore implements Store {
  private static final String REQUEST = "control/store";
  private static final String REPLY = "control/stored";

  private final Member member;
  private final Map<String, byte[]> values = new HashMap<>();
  private final Map<Long, CompletableFuture<Decoder>> replies = new ConcurrentHashMap<>();
  private final AtomicLong nextId = new AtomicLong();
  private final CompletableFuture<Departure> holderLeft = new CompletableFuture<>();

  TcpStore(Member member) {
    this.member = member;
  }

  void start() {
    member.onMessage(REQUEST, (from, payload) -> serve(from, new Decoder(payload)));
    member.onMessage(
        REPLY,
        (from, payload) -> {
          var reply = new Decoder(payload);
          CompletableFuture<Decoder> waiting = replies.get(reply.getLong());
          if (waiting != null) {
            waiting.complete(reply);
          }
        });
    member.onDeparture(
        departure -> {
          if (departure.rank() == 0) {
            holderLeft.complete(departure);
            replies.values().forEach(reply -> reply.completeExceptionally(departure.toException()));
          }
        });
  }

  @Override
  public void set(String key, byte[] value) throws IOException {
    if (value.length > MAX_VALUE_BYTES) {
      throw new IOException(
          "a value of " + value.length + " bytes is past the limit of " + MAX_VALUE_BYTES);
    }
    request(key, Optional.of(value));
  }

  @Override
  public Optional<byte[]> get(String key, Duration wait) throws IOException {
    return Polling.until(wait, () -> readValue(request(key, Optional.empty())));
  }

  private Decoder request(String key, Optional<byte[]> value) throws IOException {
    long id = nextId.incrementAndGet();
    CompletableFuture<Decoder> reply = member.promise();
    replies.put(id, reply);
    try {
      if (holderLeft.isDone()) {
        reply.completeExceptionally(holderLeft.join().toException());
      }
      member.send(0, REQUEST, withValue(new Encoder().putLong(id).putString(key), value));
      return Futures.await(reply, member.settings().timeout());
    } finally {
      replies.remove(id);
    }
  }

  private void serve(int from, Decoder request) {
    long id = request.getLong();
    String key = request.getString();
    Optional<byte[]> value = readValue(request);
    value.ifPresent(bytes -> values.put(key, bytes));
    Optional<byte[]> found =
        value.isPresent() ? Optional.empty() : Optional.ofNullable(values.get(key));
    member.send(from, REPLY, withValue(new Encoder().putLong(id), found));
  }

  private static byte[] withValue(Encoder out, Optional<byte[]> value) {
    out.putBoolean(value.isPresent());
    value.ifPresent(out::putBytes);
    return out.toBytes();
  }

  private static Optional<byte[]> readValue(Decoder in) {
    return in.getBoolean() ? Optional.of(in.getBytes()) : Optional.empty();
  }
}
