package org.dl4jdist.collectives.control;

import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.rendezvous.Store;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;

/**
 * One rank's end of the control channel, which serves the world and all its subgroups. Ranks are
 * always world ranks.
 *
 * <p>Every method may be called from any thread, and only {@link #join}, {@link #close} and the
 * store block. Handlers, listeners, suppliers and futures run on the control thread, which also
 * sends the heartbeats: they must not block.
 */
public interface Control extends AutoCloseable {
  /** The largest card, in bytes. */
  int MAX_CARD_BYTES = 1 << 20;

  /** Receives the messages of one topic. */
  @FunctionalInterface
  interface Handler {
    /** Handles a message. An exception aborts the job. */
    void receive(int from, byte[] payload);
  }

  /**
   * Waits until all ranks have arrived. For ranks as threads, see {@link Settings#forThreads}.
   *
   * @param card named values that every rank will find in this rank's {@link Peer#card}
   * @throws DistributedException if a rank is missing, dies, or does not fit the others
   */
  static Control join(Settings settings, Map<String, byte[]> card) {
    return Joining.join(settings, card, Application.RELEASE);
  }

  /** Returns the settings that this rank joined with. */
  Settings settings();

  /** Returns every rank, this one included, in rank order. */
  List<Peer> peers();

  /** Returns this rank. */
  default int rank() {
    return settings().rank();
  }

  /** Returns the number of ranks. */
  default int size() {
    return settings().size();
  }

  /** Returns how many lower ranks are on this rank's node. */
  default int localRank() {
    int node = peers().get(rank()).node();
    return (int) peers().stream().limit(rank()).filter(peer -> peer.node() == node).count();
  }

  /**
   * Sends a small message, to this rank too if need be. One sender's messages arrive in order, and
   * before the news that it has left. A message to a rank that has left is dropped.
   */
  void send(int peer, String topic, byte[] payload);

  /** Sets the handler of a topic. Messages that came earlier are kept, and delivered first. */
  void onMessage(String topic, Handler handler);

  /** Returns the job's TCP store, which lives as long as rank 0 is in the job. */
  Store store();

  /**
   * Opens a socket that {@code peer} takes with {@link #accept} under the same purpose, before or
   * after. Both ends have proved the job's secret. The socket is non-blocking, has TCP_NODELAY set,
   * and is the caller's to close. The future fails when the job does; a peer that cannot be reached
   * is reported through {@link #lost}.
   */
  CompletableFuture<SocketChannel> dial(int peer, String purpose);

  /** Takes the next socket that {@code peer} opens with {@link #dial} for this purpose. */
  CompletableFuture<SocketChannel> accept(int peer, String purpose);

  /**
   * Fails the job on every rank, unless it has failed already. A {@link DistributedException} keeps
   * its type and message everywhere; anything else becomes a failure of this rank.
   *
   * @return the job's first failure, as this rank knows it
   */
  DistributedException abort(Throwable cause);

  /**
   * Reports that a connection which is still needed broke. A rank that fails closes its
   * connections, so the true cause gets a second to arrive before {@code peer} takes the blame.
   */
  void lost(int peer, Throwable cause);

  /** Returns the job's first failure, or null. This is one volatile read. */
  @Nullable DistributedException failure();

  /** Calls {@code listener} once, on the thread that learns of the failure; now, if it is known. */
  void onFailure(Consumer<DistributedException> listener);

  /**
   * Calls {@code listener} for each other rank that has left or will leave. Leaving is no failure:
   * whoever finds that it still needs the rank aborts with {@link Departure#toException}.
   */
  void onDeparture(Consumer<Departure> listener);

  /** Sets what to tell the others on leaving; it is asked on the thread that closes or exits. */
  void farewell(Supplier<byte[]> farewell);

  /** Runs a task, which may block, when the JVM shuts down and before this rank leaves the job. */
  void beforeExit(Runnable task);

  /** Publishes a fact under a name such as {@link Survey#STEP}; it is read only when asked for. */
  void publish(String name, Supplier<?> value);

  /** Asks every rank for its published facts, and gives them {@code wait} to answer. */
  CompletableFuture<Survey> survey(Duration wait);

  /** Leaves the job and frees its thread and ports. The other ranks may go on without this one. */
  @Override
  void close();
}
