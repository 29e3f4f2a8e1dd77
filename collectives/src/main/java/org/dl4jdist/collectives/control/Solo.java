package org.dl4jdist.collectives.control;

import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.rendezvous.Store;
import org.dl4jdist.collectives.settings.Settings;

/** The control channel of a job of one, which has no socket and no thread. */
final class Solo extends BaseControl {
  private final Store store = Store.inMemory();

  Solo(Settings settings, List<Peer> peers) {
    super(settings, peers, Thread.currentThread());
  }

  @Override
  synchronized void post(Runnable task) {
    task.run();
  }

  @Override
  void spread(DistributedException cause) {}

  @Override
  void leave(boolean closed) {}

  @Override
  void awaitGone() {}

  @Override
  public void send(int peer, String topic, byte[] payload) {
    post(() -> deliver(Objects.checkIndex(peer, 1), topic, payload.clone()));
  }

  @Override
  public Store store() {
    return store;
  }

  @Override
  public CompletableFuture<SocketChannel> dial(int peer, String purpose) {
    throw new IllegalArgumentException("A job of one has no peer for " + purpose);
  }

  @Override
  public CompletableFuture<SocketChannel> accept(int peer, String purpose) {
    return dial(peer, purpose);
  }

  @Override
  public void lost(int peer, Throwable cause) {
    abort(cause);
  }

  @Override
  public void onDeparture(Consumer<Departure> listener) {}

  @Override
  public void farewell(Supplier<byte[]> farewell) {}

  @Override
  public CompletableFuture<Survey> survey(Duration wait) {
    return CompletableFuture.completedFuture(new Survey(Map.of(0, facts()), List.of()));
  }
}
