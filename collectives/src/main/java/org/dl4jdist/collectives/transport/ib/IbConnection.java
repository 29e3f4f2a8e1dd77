package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.transport.Reactor;
import org.jspecify.annotations.Nullable;

/**
 * What both ends of an RDMA connection do: poll, sleep, and fail. A queue pair does not notice that
 * its peer has closed, so the handshake's socket stays open to tell. What is still under way to an
 * end that has closed is of no more use, and its failure is none.
 */
abstract class IbConnection implements Connection, CompletionQueue.Listener {
  final Endpoint end;
  final Fifo fifo;
  final Reactor reactor;
  private final PortFinder ports;
  private final SocketChannel socket;
  private final int peer;
  private @Nullable SelectionKey key;
  private boolean starved;
  private boolean ended;

  IbConnection(Endpoint end, Handshake handshake, PortFinder ports) {
    this.end = end;
    this.ports = ports;
    fifo = end.fifo;
    reactor = handshake.reactor();
    socket = handshake.socket();
    peer = handshake.peer();
  }

  /** Posts what can be posted, and returns whether that was anything. */
  abstract boolean post() throws IOException;

  /** Returns whether this end has a reason of its own to wait for a completion. */
  abstract boolean awaitsCompletion();

  /** Gives up on the peer, which has closed its end or cannot be reached. */
  abstract void abandon(boolean peerClosed);

  @Override
  public final Fifo fifo() {
    return fifo;
  }

  @Override
  public final String transport() {
    return IbTransport.NAME + "/" + end.port + (fifo.devicePayloads() == 0 ? "" : "/GDRDMA");
  }

  @Override
  public final boolean pump() {
    if (ended) {
      return false;
    }
    try {
      boolean completed = end.completions.drain(this);
      return post() || completed;
    } catch (IOException e) {
      fail(e);
      return true;
    }
  }

  @Override
  public final void starved(boolean waiting) {
    starved = waiting;
  }

  @Override
  public final boolean prepareToSleep() {
    if (ended) {
      return false;
    }
    if (key == null) {
      key = reactor.watch(socket, this::checkPeer).interestOps(SelectionKey.OP_READ);
    }
    boolean armed = false;
    try {
      armed = (starved || awaitsCompletion()) && end.completions.arm();
    } catch (IOException e) {
      fail(e);
    }
    // Polling even an idle end is what finds a write that failed after its sender had moved on.
    return pump() || armed;
  }

  private void checkPeer() {
    if (hasPeerClosed()) {
      pump();
      stop(true);
    }
  }

  private boolean hasPeerClosed() {
    try {
      return socket.read(ByteBuffer.allocate(1)) != 0;
    } catch (IOException reset) {
      return true;
    }
  }

  private void fail(IOException cause) {
    boolean peerClosed = hasPeerClosed();
    stop(peerClosed);
    if (!peerClosed) {
      String state = ports.state(end.port.device(), end.port.number());
      reactor.broken(
          peer, "on %s, whose state is %s, %s".formatted(end.port, state, cause.getMessage()));
    }
  }

  private void stop(boolean peerClosed) {
    if (key != null) {
      key.cancel();
    }
    if (!ended) {
      ended = true;
      abandon(peerClosed);
    }
  }

  @Override
  public final void close() {
    stop(false);
    end.close();
  }
}
