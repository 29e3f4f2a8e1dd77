package org.dl4jdist.collectives.transport;

import org.dl4jdist.collectives.memory.Memory;

/** Consumes from a connection in Java: see that a message is there, read it in place, release. */
public final class Receiver {
  private final Connection connection;
  private final Fifo fifo;
  private long head;
  private long slot;
  private long payload;

  /** Takes over the consuming end of a connection that nothing has used yet. */
  public Receiver(Connection connection) {
    this.connection = connection;
    this.fifo = connection.fifo();
    this.slot = fifo.slot(0);
  }

  /** Returns the connection. */
  public Connection connection() {
    return connection;
  }

  /** Returns whether the next message has arrived. */
  public boolean hasMessage() {
    boolean arrived = arrived() || (connection.pump() && arrived());
    connection.starved(!arrived);
    if (arrived) {
      payload = connection.payload(head, bytes());
    }
    return arrived;
  }

  /** Returns the size of the message that has arrived. */
  public long bytes() {
    return Memory.getLong(slot + Fifo.SIZE);
  }

  /** Returns the signature of the message that has arrived. */
  public long signature() {
    return Memory.getLong(slot + Fifo.SIGNATURE);
  }

  /** Returns the address of the message that has arrived. */
  public long payload() {
    return payload;
  }

  /**
   * Offers the memory of the message that has arrived to the next slot of the paired sender, which
   * has room. That slot's payload may then be this one: read each byte before writing its place.
   */
  public void passTo(Sender reply) {
    connection.trade(head, reply.nextMessage());
  }

  /** Gives the message's slot back to the producer. */
  public void release() {
    Memory.putLongRelease(fifo.head(), ++head);
    slot = fifo.slot(head);
    connection.advanced();
  }

  private boolean arrived() {
    return Memory.getLongAcquire(slot) > head;
  }
}
