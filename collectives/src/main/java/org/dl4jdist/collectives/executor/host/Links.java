package org.dl4jdist.collectives.executor.host;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.Receiver;
import org.dl4jdist.collectives.transport.Request;
import org.dl4jdist.collectives.transport.Sender;

/** A communicator's connections for one use. Each is begun when it is first asked for. */
final class Links {
  private record Key(int rank, int link) {}

  private final Group group;
  private final Lane.Use use;
  private final FifoShape shape;
  private final Map<Key, CompletableFuture<Sender>> senders = new ConcurrentHashMap<>();
  private final Map<Key, CompletableFuture<Receiver>> receivers = new ConcurrentHashMap<>();

  Links(Group group, Lane.Use use, FifoShape shape) {
    this.group = group;
    this.use = use;
    this.shape = shape;
  }

  /** Returns the connection to a rank, once it is made. */
  Optional<Sender> to(int rank, int link) {
    return now(
        senders.computeIfAbsent(new Key(rank, link), k -> connect(k, true).thenApply(Sender::new)));
  }

  /** Returns the connection from a rank, once it is made. */
  Optional<Receiver> from(int rank, int link) {
    expect(rank, link);
    return now(requireNonNull(receivers.get(new Key(rank, link))));
  }

  /** Accepts the connection from a rank whenever that rank asks for it. */
  void expect(int rank, int link) {
    receivers.computeIfAbsent(new Key(rank, link), k -> connect(k, false).thenApply(Receiver::new));
  }

  long bytesSent() {
    return senders.values().stream().mapToLong(f -> now(f).map(Sender::sentBytes).orElse(0L)).sum();
  }

  private CompletableFuture<Connection> connect(Key key, boolean sending) {
    return group.connect(key.rank(), sending, Request.onHost(group.lane(use, key.link()), shape));
  }

  private static <T> Optional<T> now(CompletableFuture<T> future) {
    return future.isDone() ? Optional.of(future.join()) : Optional.empty();
  }
}
