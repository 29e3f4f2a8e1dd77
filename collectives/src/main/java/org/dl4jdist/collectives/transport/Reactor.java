package org.dl4jdist.collectives.transport;

import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;

/** What connections need from the progress engine, which sleeps in one selector for all of them. */
public interface Reactor {
  /**
   * Adds a socket to the selector, with no interest yet. Only the driving thread calls this.
   *
   * @param whenReady runs on the driving thread when the socket is ready for what interests the key
   */
  SelectionKey watch(SocketChannel socket, Runnable whenReady);

  /** Ends the engine's sleep, or its next one. Any thread may call this. */
  void wake();

  /**
   * Counts connections that hold published slots which they could not yet hand to the network.
   * While there are any, the engine runs even if no call is pending.
   *
   * @param change 1 when a connection falls behind, and -1 when it has caught up or is closed
   */
  void backlog(int change);

  /**
   * Reports that data to or from a rank has been lost, which fails every rank.
   *
   * @param peer the rank in the world
   * @param reason a clause that names the transport, its device and the cause
   */
  void broken(int peer, String reason);
}
