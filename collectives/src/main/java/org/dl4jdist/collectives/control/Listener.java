package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.PortRange;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.jspecify.annotations.Nullable;

/**
 * A port on which only those who prove a secret get anywhere. A stranger costs one descriptor and
 * at most one small buffer, and is dropped when too many newer connections are waiting.
 */
final class Listener {
  static final int MAX_STRANGERS = 256;
  private static final int BACKLOG = 4096;
  private static final int ACCEPTS_PER_TURN = 32;
  private static final Duration REST = Duration.ofMillis(100);

  /** What the listener does with one kind of connection. */
  record Service(Secret secret, Consumer<Handshake.Proved> take) {}

  private final EventLoop loop;
  private final ServerSocketChannel server;
  private final Log log;
  private final int mostUnproved;
  private final Map<Intent.Kind, Service> services = new EnumMap<>(Intent.Kind.class);
  private final Set<Handshake> unproved = new LinkedHashSet<>();

  /** Binds the first free port of the range; {@code address} is null for every interface. */
  Listener(EventLoop loop, Settings settings, @Nullable InetAddress address, PortRange ports)
      throws IOException {
    this.loop = loop;
    this.log = settings.log(Log.Subsystem.BOOTSTRAP);
    this.mostUnproved = MAX_STRANGERS + settings.size();
    this.server = bind(address, ports);
  }

  /** Binds a port that {@code DL4J_DIST_PORT_RANGE} allows. */
  static Listener inRange(EventLoop loop, Settings settings, @Nullable InetAddress address)
      throws IOException {
    PortRange ports = settings.get(Variable.PORT_RANGE);
    try {
      return new Listener(loop, settings, address, ports);
    } catch (BindException e) {
      if (ports.equals(PortRange.ANY)) {
        throw e;
      }
      throw new DistributedException(
          "Rank %s finds no free port in DL4J_DIST_PORT_RANGE=%s (%s). Each rank of a host needs"
                  .formatted(settings.rank(), ports, e.getMessage())
              + " one, and rank 0 up to two");
    }
  }

  private static ServerSocketChannel bind(@Nullable InetAddress address, PortRange ports)
      throws IOException {
    for (int port = ports.first(); ; port++) {
      ServerSocketChannel server =
          address instanceof Inet4Address
              ? ServerSocketChannel.open(StandardProtocolFamily.INET)
              : ServerSocketChannel.open();
      try {
        return server.bind(new InetSocketAddress(address, port), BACKLOG);
      } catch (IOException e) {
        server.close();
        if (port == ports.last() || !(e instanceof BindException)) {
          throw e;
        }
      }
    }
  }

  int port() {
    return server.socket().getLocalPort();
  }

  /** Takes one kind of connection from now on. Before the first, callers wait in the backlog. */
  void serve(Intent.Kind kind, Service service) {
    services.put(kind, service);
    listen();
  }

  private void listen() {
    try {
      loop.register(server, SelectionKey.OP_ACCEPT, this::accept);
    } catch (IOException e) {
      log.trace("A listener was closed before it served: {}", e);
    }
  }

  /** Closes the port; on the control thread, once it serves. */
  void close() {
    EventLoop.discard(server);
    while (!unproved.isEmpty()) {
      dropOldest();
    }
  }

  private void accept() {
    try {
      for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        SocketChannel channel = server.accept();
        if (channel == null) {
          return;
        }
        greet(channel);
      }
    } catch (IOException e) {
      // Most likely out of descriptors; the port stays ready, so trying at once would spin.
      log.warn("Cannot accept a connection on port {}: {}", port(), e.getMessage());
      dropOldest();
      loop.release(server);
      loop.after(REST, this::listen);
    }
  }

  private void greet(SocketChannel channel) {
    if (unproved.size() >= mostUnproved) {
      dropOldest();
    }
    Object from = channel.socket().getRemoteSocketAddress();
    Handshake handshake =
        Handshake.answer(
            loop,
            channel,
            intent -> {
              Service service = services.get(intent.kind());
              return service == null ? null : service.secret();
            });
    unproved.add(handshake);
    loop.when(
        handshake.result(),
        proved -> {
          unproved.remove(handshake);
          Objects.requireNonNull(services.get(proved.intent().kind())).take().accept(proved);
        },
        cause -> {
          unproved.remove(handshake);
          log.info("Dropped a connection from {} that did not prove the job's secret", from);
        });
  }

  private void dropOldest() {
    unproved.stream()
        .findFirst()
        .ifPresent(oldest -> oldest.fail(new IOException("too many connections are waiting")));
  }
}
