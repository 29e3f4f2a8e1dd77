package org.dl4jdist.collectives.transport;

import org.dl4jdist.collectives.memory.Memory;

/** Produces into a connection from Java: see that there is room, fill the payload, publish. */
public final class Sender {
  private final Connection connection;
  private final Fifo fifo;
  private long tail;

  /** The head as last read. It is read again only when it matters, to spare a cache miss. */
  private long head;

  /** The tail just after the last lent payload. */
  private long lentUntil;

  private long sentBytes;

  /** Takes over the producing end of a connection that nothing has used yet. */
  public Sender(Connection connection) {
    this.connection = connection;
    this.fifo = connection.fifo();
  }

  /** Returns the connection. */
  public Connection connection() {
    return connection;
  }

  /** Returns whether the next slot is free. */
  public boolean hasRoom() {
    return released(tail - fifo.slots() + 1);
  }

  /** Returns where the next message's payload goes, if it has the given size. */
  public long payload(int bytes) {
    return connection.payload(tail, bytes);
  }

  long nextMessage() {
    return tail;
  }

  /** Sends the bytes at {@link #payload}. */
  public void publish(int bytes, long signature) {
    complete(bytes, signature, 0);
  }

  /**
   * Sends the bytes at {@code address}, without copying them if the transport can. They must then
   * stay unchanged for as long as it {@link #borrows} them.
   *
   * @return whether they were lent
   */
  public boolean send(long address, int bytes, long signature) {
    boolean lends = connection.canBorrow(address, bytes);
    if (lends) {
      lentUntil = tail + 1;
      complete(bytes, signature, address);
    } else {
      Memory.copy(address, payload(bytes), bytes);
      complete(bytes, signature, 0);
    }
    return lends;
  }

  /** Returns whether the transport has yet to read any memory that was lent to it. */
  public boolean borrows() {
    return !released(lentUntil);
  }

  /** Returns whether the transport has yet to read lent memory within the given range. */
  public boolean borrows(long address, int bytes) {
    for (long message = lentUntil - 1; message >= head; message--) {
      long slot = fifo.slot(message);
      long lent = Memory.getLong(slot + Fifo.LENT);
      if (lent != 0
          && lent < address + bytes
          && address < lent + Memory.getLong(slot + Fifo.SIZE)) {
        return !released(message + 1);
      }
    }
    return false;
  }

  /** Returns the payload bytes sent so far. Another thread may see an older value. */
  public long sentBytes() {
    return sentBytes;
  }

  private void complete(int bytes, long signature, long lent) {
    long slot = fifo.slot(tail);
    Memory.putLong(slot + Fifo.SIZE, bytes);
    Memory.putLong(slot + Fifo.SIGNATURE, signature);
    if (lentUntil > 0) {
      Memory.putLong(slot + Fifo.LENT, lent);
    }
    Memory.putLongRelease(slot, ++tail);
    sentBytes += bytes;
    connection.advanced();
  }

  private boolean released(long messages) {
    if (head >= messages) {
      return true;
    }
    connection.pump();
    head = Memory.getLongAcquire(fifo.head());
    connection.starved(head < messages);
    return head >= messages;
  }
}
