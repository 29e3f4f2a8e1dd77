package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.Handshake;
import org.jspecify.annotations.Nullable;

/**
 * The sending end. It writes each slot into the same slot of the receiver's FIFO, when a credit
 * says that that is free, and ends with the message's number as an immediate. Messages take the
 * queue pairs in turn.
 *
 * <p>A slot is released when a completion covers it. On one queue pair a completion covers all
 * earlier writes too, so few are asked for.
 */
final class IbOutlet extends IbConnection {
  /** Below this, a copy costs less than waiting for a completion. */
  private static final int MIN_BORROWED_BYTES = 8 << 10;

  /** The tail is not sent: the receiver sets it when the completion shows that all is there. */
  private static final int SENT_HEADER_BYTES = Fifo.HEADER_BYTES - Fifo.SIZE;

  private final Promises promises;
  private final int signalEvery;

  /** For each queue pair, the tail up to which its messages have arrived. */
  private final long[] arrived;

  private long head;
  private long posted;
  private long signalled;
  private long remoteHead;
  private boolean flushing;
  private boolean behind;
  private boolean receiverClosed;

  IbOutlet(Endpoint end, Handshake handshake, PortFinder ports, Promises promises) {
    super(end, handshake, ports);
    this.promises = promises;
    arrived = new long[end.pairs.size()];
    signalEvery = arrived.length == 1 ? Math.max(1, fifo.slots() / 2) : 1;
  }

  @Override
  public boolean canBorrow(long address, int bytes) {
    return bytes >= MIN_BORROWED_BYTES && promises.keys(end.hca, address, bytes) != null;
  }

  @Override
  public boolean isBehind() {
    return behind;
  }

  @Override
  public boolean flush() {
    flushing = !receiverClosed && (head < posted || isPublished(posted));
    return !flushing;
  }

  @Override
  public void completed(int opcode, long id, int immediate) throws IOException {
    if (opcode == Abi.IBV_WC_RECV_RDMA_WITH_IMM) {
      remoteHead += immediate - (int) remoteHead;
      end.pairs.get((int) id).expectImmediate(id);
      return;
    }
    arrived[pairOf(id)] = id + 1;
    while (head < arrived[pairOf(head)]) {
      head++;
    }
    Memory.putLongRelease(fifo.head(), head);
  }

  @Override
  boolean post() throws IOException {
    long before = posted;
    while (isPublished(posted) && posted - remoteHead < fifo.slots()) {
      send(posted++);
    }
    if (flushing && signalled < posted) {
      signalled = posted;
      end.pairs
          .get(0)
          .local(0, 0, 0)
          .remote(end.remoteFifo.address(), end.remoteSlotKey)
          .write(posted - 1, true);
    }
    setBehind(isPublished(posted));
    return posted > before;
  }

  private void send(long message) throws IOException {
    QueuePair pair = end.pairs.get(pairOf(message));
    long slot = fifo.slot(message);
    long bytes = Memory.getLong(slot + Fifo.SIZE);
    long lent = Memory.getLong(slot + Fifo.LENT);
    boolean inOnePiece =
        lent == 0
            && fifo.devicePayloads() == 0
            && end.remoteFifo.devicePayloads() == 0
            && SENT_HEADER_BYTES + bytes <= end.maxMessageBytes;
    if (!inOnePiece) {
      writePayload(pair, message, lent, bytes);
    }
    boolean signal = lent != 0 || message + 1 - signalled >= signalEvery;
    signalled = signal ? message + 1 : signalled;
    pair.local(slot + Fifo.SIZE, SENT_HEADER_BYTES + (inOnePiece ? bytes : 0), end.slotKeys.local())
        .remote(end.remoteFifo.slot(message) + Fifo.SIZE, end.remoteSlotKey)
        .writeWithImmediate(message, (int) message, signal);
  }

  private void writePayload(QueuePair pair, long message, long lent, long bytes)
      throws IOException {
    Hca.@Nullable Keys keys = lent == 0 ? end.payloadKeys : promises.keys(end.hca, lent, bytes);
    if (keys == null) {
      throw new IOException("a buffer's registration was closed while a call was using it");
    }
    long from = lent == 0 ? fifo.payload(message) : lent;
    for (long done = 0; done < bytes; done += end.maxMessageBytes) {
      pair.local(from + done, Math.min(end.maxMessageBytes, bytes - done), keys.local())
          .remote(end.remoteFifo.payload(message) + done, end.remotePayloadKey)
          .write(message, false);
    }
  }

  private boolean isPublished(long message) {
    return Memory.getLongAcquire(fifo.slot(message)) > message;
  }

  private int pairOf(long message) {
    return (int) (message % arrived.length);
  }

  private void setBehind(boolean now) {
    if (now != behind) {
      behind = now;
      reactor.backlog(now ? 1 : -1);
    }
  }

  @Override
  boolean awaitsCompletion() {
    return behind || flushing;
  }

  @Override
  void abandon(boolean peerClosed) {
    setBehind(false);
    receiverClosed = peerClosed;
    if (peerClosed) {
      // It may have closed between taking the last write and acknowledging it.
      Memory.putLongRelease(fifo.head(), posted);
    }
  }
}
