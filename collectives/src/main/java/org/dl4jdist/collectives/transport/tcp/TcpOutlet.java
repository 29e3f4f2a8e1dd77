package org.dl4jdist.collectives.transport.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import org.dl4jdist.collectives.memory.Cursor;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.Handshake;

/** The sending end. A slot is released once the kernel has taken all of it. */
final class TcpOutlet extends TcpConnection {
  /** Below this, a copy costs less than a gathering write. */
  private static final int MIN_BORROWED_BYTES = 8 << 10;

  private final Cursor lent = new Cursor();

  /** The slot being written, then its payload if that is lent. */
  private final ByteBuffer[] frame = new ByteBuffer[2];

  /** How many buffers of the frame are in use; zero between messages. */
  private int pieces;

  private long head;
  private boolean behind;

  TcpOutlet(Handshake handshake) {
    super(handshake);
  }

  @Override
  public boolean canBorrow(long address, int bytes) {
    return bytes >= MIN_BORROWED_BYTES;
  }

  @Override
  public boolean isBehind() {
    return behind;
  }

  @Override
  boolean transfer() throws IOException {
    boolean moved = false;
    while (pieces > 0 || takeMessage()) {
      moved |= (pieces == 1 ? socket.write(frame[0]) : socket.write(frame)) > 0;
      if (frame[pieces - 1].hasRemaining()) {
        break;
      }
      pieces = 0;
      Memory.putLongRelease(fifo.head(), ++head);
    }
    setBehind(pieces > 0);
    return moved;
  }

  private boolean takeMessage() {
    long slot = fifo.slot(head);
    if (Memory.getLongAcquire(slot) <= head) {
      return false;
    }
    int bytes = (int) Memory.getLong(slot + Fifo.SIZE);
    long address = Memory.getLong(slot + Fifo.LENT);
    if (address == 0) {
      frame[0] = view(head).limit(Fifo.HEADER_BYTES + bytes);
      pieces = 1;
    } else {
      frame[0] = view(head).limit(Fifo.HEADER_BYTES);
      frame[1] = lent.over(address, bytes);
      pieces = 2;
    }
    return true;
  }

  private void setBehind(boolean now) {
    if (now != behind) {
      behind = now;
      reactor.backlog(now ? 1 : -1);
    }
  }

  @Override
  int interest() {
    return behind ? SelectionKey.OP_WRITE : 0;
  }

  @Override
  void end() {
    super.end();
    setBehind(false);
  }
}
