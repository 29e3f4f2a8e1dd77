package org.dl4jdist.collectives.transport;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.settings.Log;
import org.jspecify.annotations.Nullable;

/**
 * Makes and keeps all of one rank's connections. The sender dials a socket, and the two ends choose
 * a transport over it, on threads of their own so that the progress engine never waits.
 */
public final class Connector implements AutoCloseable {
  private static final long STOP_SECONDS = 30;

  private final Control control;
  private final Reactor reactor;
  private final List<Transport> transports;
  private final Log log;
  private final ExecutorService threads;
  private final Set<End> ends = ConcurrentHashMap.newKeySet();
  private final List<Connection> open = new CopyOnWriteArrayList<>();
  private final Set<String> warnedOf = ConcurrentHashMap.newKeySet();

  /** Takes over a rank's transports, best first. */
  public Connector(Control control, Reactor reactor, List<Transport> transports) {
    this.control = control;
    this.reactor = reactor;
    this.transports = List.copyOf(transports);
    log = control.settings().log(Log.Subsystem.NET);
    threads =
        Executors.newCachedThreadPool(
            task -> {
              Thread thread = new Thread(task, "dl4j-dist-connect-" + control.rank());
              thread.setDaemon(true);
              return thread;
            });
  }

  /**
   * Starts making this rank's end of a connection. The reactor wakes when the future ends. If the
   * connection cannot be made the job fails, and the future never ends.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The control channel reports a socket that fails.
  public CompletableFuture<Connection> connect(int peer, boolean sending, Request request) {
    Lane lane = request.lane();
    String purpose = lane.communicator() + "/" + lane.use() + "/" + lane.channel();
    End end =
        new End(
            peer,
            sending,
            request,
            sending ? control.dial(peer, purpose) : control.accept(peer, purpose));
    ends.add(end);
    end.dialled.thenAccept(end::begin);
    return end.made;
  }

  /** Pumps the connections that are behind, and returns whether anything moved. */
  public boolean catchUp() {
    boolean moved = false;
    for (int i = 0; i < open.size(); i++) {
      Connection connection = open.get(i);
      moved |= connection.isBehind() && connection.pump();
    }
    return moved;
  }

  /** Flushes a communicator's connections, and returns whether they could close with no loss. */
  public boolean flush(long communicator) {
    boolean flushed = true;
    for (End end : ends) {
      flushed &= !end.isOf(communicator) || end.flush();
    }
    return flushed;
  }

  /**
   * Calls {@link Connection#prepareToSleep} on all, and returns whether any asked to look again.
   */
  public boolean prepareToSleep() {
    boolean again = false;
    for (int i = 0; i < open.size(); i++) {
      again |= open.get(i).prepareToSleep();
    }
    return again;
  }

  /** Registers host memory with every transport, and returns what undoes that. */
  public Runnable register(long address, long bytes) {
    List<Runnable> undo = transports.stream().map(t -> t.register(address, bytes)).toList();
    return () -> undo.forEach(Runnable::run);
  }

  /** Closes a communicator's connections, made or not. Only the driving thread calls this. */
  public void disconnect(long communicator) {
    disconnect(end -> end.isOf(communicator));
  }

  private void disconnect(Predicate<End> which) {
    List<End> leaving = ends.stream().filter(which).toList();
    leaving.forEach(ends::remove);
    leaving.forEach(End::close);
  }

  @Override
  public void close() {
    disconnect(end -> true);
    threads.shutdownNow();
    boolean interrupted = Thread.interrupted();
    try {
      // A transport must not be freed under a handshake that is still using it.
      if (threads.awaitTermination(STOP_SECONDS, TimeUnit.SECONDS)) {
        transports.forEach(Transport::close);
      }
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** This rank's end of one connection, from the request until it is closed. */
  private final class End {
    final CompletableFuture<SocketChannel> dialled;
    final CompletableFuture<Connection> made = new CompletableFuture<>();
    private final int peer;
    private final boolean sending;
    private final Request request;
    private final List<String> refusals = new ArrayList<>();
    private @Nullable SocketChannel socket;
    private @Nullable Connection connection;
    private boolean closed;

    End(int peer, boolean sending, Request request, CompletableFuture<SocketChannel> dialled) {
      this.peer = peer;
      this.sending = sending;
      this.request = request;
      this.dialled = dialled;
    }

    boolean isOf(long communicator) {
      return request.lane().communicator() == communicator;
    }

    synchronized boolean flush() {
      return connection == null || connection.flush();
    }

    synchronized void begin(SocketChannel given) {
      socket = given;
      if (closed) {
        closeSocket();
      } else {
        threads.execute(() -> negotiate(given));
      }
    }

    private void negotiate(SocketChannel over) {
      List<Transport> candidates = new ArrayList<>(request.preferred());
      candidates.addAll(transports);
      Connection agreed;
      try (SocketHandshake handshake = new SocketHandshake(peer, sending, request, reactor, over)) {
        agreed = handshake.negotiate(candidates, this::declined);
      } catch (IOException | RuntimeException | Error e) {
        fail(e);
        return;
      }
      if (agreed == null) {
        fail(
            new DistributedException(
                "Rank %d has no transport to rank %d. It has %s. %s"
                    .formatted(
                        control.rank(),
                        peer,
                        candidates.stream().map(Transport::name).toList(),
                        String.join(". ", refusals))));
      } else if (adopt(agreed)) {
        made.complete(agreed);
        reactor.wake();
      }
    }

    private void declined(Transport transport, DeclinedException why) {
      refusals.add(transport.name() + " cannot be used: " + why.getMessage());
      log.log(
          why.surprising() && warnedOf.add(transport.name()) ? Log.Level.WARN : Log.Level.INFO,
          "{} cannot be used with rank {}: {}. Falling back to the next transport",
          transport.name(),
          peer,
          why.getMessage());
    }

    private synchronized void fail(Throwable cause) {
      if (closed) {
        return;
      }
      if (cause instanceof IOException) {
        control.lost(peer, cause);
      } else {
        control.abort(cause);
      }
    }

    private synchronized boolean adopt(Connection agreed) {
      if (closed) {
        agreed.close();
        return false;
      }
      connection = agreed;
      open.add(agreed);
      if (sending) {
        Lane lane = request.lane();
        log.info(
            "{} channel {}: {} -> {} via {}",
            lane.use(),
            lane.channel(),
            control.rank(),
            peer,
            agreed.transport());
      }
      return true;
    }

    synchronized void close() {
      closed = true;
      if (connection != null) {
        open.remove(connection);
        connection.close();
      }
      closeSocket();
    }

    private void closeSocket() {
      try {
        if (socket != null) {
          socket.close();
        }
      } catch (IOException e) {
        log.trace("Closing the socket to rank {} failed: {}", peer, e.getMessage());
      }
    }
  }
}
