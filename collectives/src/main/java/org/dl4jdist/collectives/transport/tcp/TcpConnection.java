package org.dl4jdist.collectives.transport.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.transport.Reactor;
import org.jspecify.annotations.Nullable;

/** What both ends of a TCP connection have: a FIFO of their own, and a socket that may break. */
abstract class TcpConnection implements Connection {
  final Fifo fifo;
  final SocketChannel socket;
  final Reactor reactor;
  private final Region memory;
  private final ByteBuffer[] slots;
  private final int peer;
  private @Nullable SelectionKey key;
  private boolean ended;

  TcpConnection(Handshake handshake) {
    memory = Region.allocate(handshake.request().shape().bytes());
    fifo = Fifo.in(memory, handshake.request().shape());
    socket = handshake.socket();
    reactor = handshake.reactor();
    peer = handshake.peer();
    slots = new ByteBuffer[fifo.slots()];
    for (int i = 0; i < slots.length; i++) {
      slots[i] = Memory.view(fifo.slot(i), Fifo.HEADER_BYTES + fifo.slotBytes());
    }
  }

  /**
   * Moves what the socket will take or give without blocking; returns whether that was anything.
   */
  abstract boolean transfer() throws IOException;

  /** Returns the selector operations that would let {@link #transfer} go on. */
  abstract int interest();

  /** Returns a reused view of a message's whole slot. */
  final ByteBuffer view(long message) {
    return slots[(int) message & (slots.length - 1)].clear();
  }

  /** Stops using the socket. */
  void end() {
    ended = true;
    if (key != null) {
      key.cancel();
    }
  }

  @Override
  public final Fifo fifo() {
    return fifo;
  }

  @Override
  public final String transport() {
    return TcpTransport.NAME;
  }

  @Override
  public final boolean pump() {
    try {
      return !ended && transfer();
    } catch (IOException e) {
      end();
      reactor.broken(peer, "the TCP connection failed: " + e.getMessage());
      return false;
    }
  }

  @Override
  public final boolean prepareToSleep() {
    if (!ended) {
      if (key == null) {
        key = reactor.watch(socket, this::pump);
      }
      key.interestOps(interest());
    }
    return false;
  }

  @Override
  public final void close() {
    end();
    memory.close();
  }
}
