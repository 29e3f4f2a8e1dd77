package org.dl4jdist.collectives.transport;

/**
 * One end of a one-way connection between two ranks: a {@link Fifo}, and whatever carries its slots
 * to or from the other end. A {@link Sender} or a {@link Receiver} works the FIFO from Java, or a
 * GPU kernel does while a proxy calls {@link #pump}.
 *
 * <p>Only the thread that drives the progress engine calls these methods, and none of them blocks.
 * A connection that breaks tells {@link Reactor#broken} and moves nothing more.
 */
public interface Connection extends AutoCloseable {
  /** Returns the FIFO at this end. On shared memory both ends have the same bytes. */
  Fifo fifo();

  /** Returns the transport's name, with the device if it uses one, for logs and counters. */
  String transport();

  /**
   * Moves published slots onto the network, or arrived data into free slots.
   *
   * @return whether anything moved
   */
  boolean pump();

  /** Tells the connection that Java has just published or released a slot. */
  default void advanced() {
    pump();
  }

  /**
   * Arranges that the {@link Reactor} wakes when this end can move again. When no task can move,
   * the engine calls it on every connection, and sleeps if all return false.
   *
   * @return whether something moved or was newly arranged, so that the engine must look again
   */
  boolean prepareToSleep();

  /** Tells the connection whether Java is waiting for a message or for room. */
  default void starved(boolean waiting) {}

  /** Returns whether this sending end can transmit the given host memory without a copy. */
  default boolean canBorrow(long address, int bytes) {
    return false;
  }

  /** Returns where Java keeps the payload of a message of the given size. */
  default long payload(long message, long bytes) {
    return fifo().payload(message);
  }

  /**
   * Introduces the connection that runs the other way between the same ranks. Both ranks do so, for
   * both connections, before either of them trades.
   */
  default void pairWith(Connection opposite) {}

  /**
   * Lets a free slot of the opposite connection have the memory of a message that has arrived here,
   * in exchange for its own, if that would make the reply faster.
   */
  default void trade(long arrived, long reply) {}

  /** Returns whether this end counts in the reactor's {@linkplain Reactor#backlog backlog}. */
  default boolean isBehind() {
    return false;
  }

  /**
   * Asks that all published slots be delivered without delay, as pumping goes on.
   *
   * @return whether they would all arrive even if this end closed now
   */
  default boolean flush() {
    return !isBehind();
  }

  /** Frees the FIFO and whatever else this end holds. */
  @Override
  void close();
}
