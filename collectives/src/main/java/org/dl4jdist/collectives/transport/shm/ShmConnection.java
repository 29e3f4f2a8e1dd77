package org.dl4jdist.collectives.transport.shm;

import java.io.IOException;
import java.lang.invoke.VarHandle;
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

/**
 * Either end of a FIFO that both ranks have mapped.
 *
 * <p>The handshake's socket stays as a doorbell, so that a rank sleeps in one selector whatever its
 * transports. An end sets its word, fences, and looks again before it sleeps; the other moves its
 * counter, fences, and reads that word. At least one of them sees the other's store. A doorbell
 * that fails means that the peer is gone, which the control channel reports.
 */
final class ShmConnection implements Connection {
  private final Region memory;
  private final Fifo fifo;
  private final Reactor reactor;
  private final SocketChannel doorbell;
  private final ByteBuffer rings = ByteBuffer.allocateDirect(64);
  private final long selfSleeps;
  private final long peerSleeps;
  private @Nullable SelectionKey key;
  private boolean starved;
  private boolean askedToBeWoken;

  ShmConnection(Region memory, Handshake handshake) {
    this.memory = memory;
    fifo = Fifo.in(memory, handshake.request().shape());
    reactor = handshake.reactor();
    doorbell = handshake.socket();
    selfSleeps = handshake.sending() ? fifo.producerSleeps() : fifo.consumerSleeps();
    peerSleeps = handshake.sending() ? fifo.consumerSleeps() : fifo.producerSleeps();
  }

  @Override
  public Fifo fifo() {
    return fifo;
  }

  @Override
  public String transport() {
    return ShmTransport.NAME;
  }

  @Override
  public boolean pump() {
    return false;
  }

  @Override
  public void advanced() {
    VarHandle.fullFence();
    if (Memory.getLongAcquire(peerSleeps) != 0) {
      ring();
    }
  }

  @Override
  public void starved(boolean waiting) {
    starved = waiting;
    if (askedToBeWoken && !waiting) {
      askedToBeWoken = false;
      Memory.putLongRelease(selfSleeps, 0);
    }
  }

  @Override
  public boolean prepareToSleep() {
    if (!starved || Memory.getLongAcquire(selfSleeps) != 0) {
      return false;
    }
    if (key == null) {
      key = reactor.watch(doorbell, this::answer).interestOps(SelectionKey.OP_READ);
    }
    askedToBeWoken = true;
    Memory.putLongRelease(selfSleeps, 1);
    VarHandle.fullFence();
    return true;
  }

  private void ring() {
    Memory.putLongRelease(peerSleeps, 0);
    try {
      doorbell.write(rings.clear().limit(1));
    } catch (IOException peerIsGone) {
      stopListening();
    }
  }

  private void answer() {
    try {
      if (doorbell.read(rings.clear()) < 0) {
        stopListening();
      }
    } catch (IOException peerIsGone) {
      stopListening();
    }
  }

  private void stopListening() {
    if (key != null) {
      key.cancel();
    }
  }

  @Override
  public void close() {
    memory.close();
  }
}
