package org.dl4jdist.collectives.transport;

import java.io.IOException;
import java.nio.channels.SocketChannel;

/** The conversation in which two ranks set one connection up. */
public interface Handshake {
  /** Returns the other end's rank in the world. */
  int peer();

  /** Returns whether this is the sending end. */
  boolean sending();

  /** Returns what this end asked for. The peer asked for the same lane and shape. */
  Request request();

  /** Returns the reactor that the connection will live in. */
  Reactor reactor();

  /**
   * Swaps up to 64 KiB with the peer, which calls this method the same number of times.
   *
   * @throws DeclinedException if the peer declined instead
   */
  byte[] exchange(byte[] mine) throws IOException;

  /**
   * Returns the authenticated socket that carries this conversation. By the time the engine first
   * calls the connection it is non-blocking and the connection's alone. It is closed after it.
   */
  SocketChannel socket();
}
