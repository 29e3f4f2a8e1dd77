package org.dl4jdist.collectives.transport.tcp;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.Handshake;
import org.jspecify.annotations.Nullable;

/**
 * The receiving end. A message's length is unknown until its header is in, so the first read goes
 * to a small buffer: a small message then takes one system call, and the rest of a large one is
 * read straight into its slot. One message is read at a time, to be used while it is in cache.
 */
final class TcpInlet extends TcpConnection {
  private static final int READ_AHEAD_BYTES = 4096 + Fifo.HEADER_BYTES;

  private final ByteBuffer ahead =
      ByteBuffer.allocateDirect(READ_AHEAD_BYTES).order(ByteOrder.nativeOrder()).limit(0);

  /** What is still missing of the message whose header has arrived. */
  private @Nullable ByteBuffer missing;

  private long tail;

  TcpInlet(Handshake handshake) {
    super(handshake);
  }

  @Override
  public void advanced() {
    // A released slot is refilled when the consumer next finds the FIFO empty, or sleeps.
  }

  @Override
  boolean transfer() throws IOException {
    boolean moved = false;
    ByteBuffer rest = missing;
    if (rest == null) {
      if (!hasRoom() || !readHeader()) {
        return false;
      }
      rest = beginMessage();
      moved = true;
    }
    if (rest.hasRemaining()) {
      int read = socket.read(rest);
      if (read < 0) {
        throw new EOFException("it ended in the middle of a message");
      }
      moved |= read > 0;
    }
    missing = rest.hasRemaining() ? rest : null;
    if (missing == null) {
      Memory.putLongRelease(fifo.slot(tail), ++tail);
    }
    return moved;
  }

  private boolean hasRoom() {
    return tail - Memory.getLongAcquire(fifo.head()) < fifo.slots();
  }

  private boolean readHeader() throws IOException {
    if (ahead.remaining() < Fifo.HEADER_BYTES) {
      int read = socket.read(ahead.compact());
      ahead.flip();
      if (read < 0) {
        // Whether the peer was entitled to leave is for the control channel to say.
        end();
      }
    }
    return ahead.remaining() >= Fifo.HEADER_BYTES;
  }

  private ByteBuffer beginMessage() throws IOException {
    int header = ahead.position();
    long bytes = ahead.getLong(header + Fifo.SIZE);
    if (ahead.getLong(header) != tail + 1 || bytes < 0 || bytes > fifo.slotBytes()) {
      throw new IOException("it delivered a malformed message");
    }
    ByteBuffer slot = view(tail).limit(Fifo.HEADER_BYTES + (int) bytes);
    slot.putLong(Fifo.SIZE, bytes).putLong(Fifo.SIGNATURE, ahead.getLong(header + Fifo.SIGNATURE));
    int payload = header + Fifo.HEADER_BYTES;
    int present = (int) Math.min(bytes, ahead.limit() - payload);
    slot.put(Fifo.HEADER_BYTES, ahead, payload, present);
    ahead.position(payload + present);
    return slot.position(Fifo.HEADER_BYTES + present);
  }

  @Override
  int interest() {
    return hasRoom() ? SelectionKey.OP_READ : 0;
  }
}
