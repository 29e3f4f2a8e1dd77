package org.dl4jdist.collectives.control;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;

/**
 * Authenticated sockets between two ranks, matched by the dialer's rank and a purpose. They are
 * made only on demand. Used on the control thread only.
 */
final class Sockets {
  private static final int ATTEMPTS = 5;

  /** The peer's heartbeat should end a wait for it first, since it knows more. */
  private static final Duration SLACK = Duration.ofSeconds(6);

  private final EventLoop loop;
  private final Settings settings;
  private final Secret secret;
  private final List<InetSocketAddress> addresses;
  private final Map<Intent, Queue<SocketChannel>> arrived = new HashMap<>();
  private final Map<Intent, Queue<Consumer<SocketChannel>>> expected = new HashMap<>();

  Sockets(EventLoop loop, Settings settings, byte[] session, List<InetSocketAddress> addresses) {
    this.loop = loop;
    this.settings = settings;
    this.secret = Secret.forData(settings, session);
    this.addresses = addresses;
  }

  Listener.Service service() {
    return new Listener.Service(secret, proved -> arrive(proved.intent(), proved.channel()));
  }

  void dial(int peer, String purpose, Consumer<SocketChannel> done, Consumer<IOException> failed) {
    dial(peer, new Intent(Intent.Kind.DATA, settings.rank(), purpose), ATTEMPTS, done, failed);
  }

  private void dial(
      int peer,
      Intent intent,
      int attempts,
      Consumer<SocketChannel> done,
      Consumer<IOException> failed) {
    InetSocketAddress address = addresses.get(peer);
    Duration wait = settings.timeout().plus(SLACK);
    loop.when(
        Handshake.dial(loop, address, intent, secret, wait, wait),
        proved -> done.accept(proved.channel()),
        cause -> {
          // A listener that is flooded hangs up on its oldest callers.
          if (cause instanceof EOFException && attempts > 1) {
            dial(peer, intent, attempts - 1, done, failed);
          } else {
            String where = Interfaces.describe(address);
            failed.accept(new IOException(where + ": " + cause.getMessage(), cause));
          }
        });
  }

  void accept(int peer, String purpose, Consumer<SocketChannel> done) {
    var intent = new Intent(Intent.Kind.DATA, peer, purpose);
    SocketChannel channel = take(arrived, intent);
    if (channel == null) {
      expected.computeIfAbsent(intent, unused -> new ArrayDeque<>()).add(done);
    } else {
      done.accept(channel);
    }
  }

  private void arrive(Intent intent, SocketChannel channel) {
    Consumer<SocketChannel> taker = take(expected, intent);
    if (taker == null) {
      arrived.computeIfAbsent(intent, unused -> new ArrayDeque<>()).add(channel);
    } else {
      taker.accept(channel);
    }
  }

  private static <T> @Nullable T take(Map<Intent, Queue<T>> queues, Intent intent) {
    Queue<T> queue = queues.get(intent);
    if (queue == null) {
      return null;
    }
    T first = queue.remove();
    if (queue.isEmpty()) {
      queues.remove(intent);
    }
    return first;
  }
}
