package org.dl4jdist.collectives.transport.shm;

import static java.util.Objects.requireNonNull;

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
 * <p>A cache line that a core has just read is cheap for it to write, and dear for the other core.
 * So a rank writes its reply into the buffer that the peer's message came in: each slot owns one
 * buffer, and a slot that is being released trades with a free slot of the opposite connection.
 * That halves the lines that cross between the cores. A slot's {@link Fifo#LENT} word names its
 * buffer: 0 for the one it began with, n + 1 for that of this FIFO's slot n, and -(n + 1) for that
 * of the opposite FIFO's. A small payload needs no buffer, and follows the header.
 *
 * <p>The handshake's socket stays as a doorbell, so that a rank sleeps in one selector whatever its
 * transports. An end sets its word, fences, and looks again before it sleeps; the other moves its
 * counter, fences, and reads that word. At least one of them sees the other's store. A doorbell
 * that fails means that the peer is gone, which the control channel reports.
 */
final class ShmConnection implements Connection {
  private static final int INLINE_BYTES = Fifo.SPACING - Fifo.HEADER_BYTES;

  private final Region memory;
  private final Fifo fifo;
  private final Reactor reactor;
  private final SocketChannel doorbell;
  private final ByteBuffer rings = ByteBuffer.allocateDirect(64);
  private final long selfSleeps;
  private final long peerSleeps;
  private @Nullable SelectionKey key;
  private @Nullable Fifo opposite;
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
  public long payload(long message, long bytes) {
    if (bytes <= INLINE_BYTES) {
      return fifo.payload(message);
    }
    long buffer = bufferOf(fifo, message);
    Fifo home = buffer > 0 ? fifo : requireNonNull(opposite);
    return home.slot(Math.abs(buffer) - 1) + Fifo.SPACING;
  }

  @Override
  public void pairWith(Connection other) {
    if (other instanceof ShmConnection) {
      opposite = other.fifo();
    }
  }

  @Override
  public void trade(long arrived, long reply) {
    Fifo other = opposite;
    if (other != null && Memory.getLong(fifo.slot(arrived) + Fifo.SIZE) > INLINE_BYTES) {
      long warm = bufferOf(fifo, arrived);
      Memory.putLong(fifo.slot(arrived) + Fifo.LENT, -bufferOf(other, reply));
      Memory.putLong(other.slot(reply) + Fifo.LENT, -warm);
    }
  }

  private static long bufferOf(Fifo fifo, long message) {
    long named = Memory.getLong(fifo.slot(message) + Fifo.LENT);
    return named == 0 ? (message & (fifo.slots() - 1)) + 1 : named;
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
