package org.dl4jdist.collectives.transport;

import java.io.IOException;

/**
 * A way to connect two ranks. Each rank has one instance of each transport. For every connection,
 * the two ends try the transports that both have, best first, until neither declines.
 */
public interface Transport extends AutoCloseable {
  /** Returns the name by which the two ends recognise this transport. */
  String name();

  /**
   * Makes this rank's end of one connection, while the peer makes the other. It runs on a thread of
   * its own, beside other calls of this method, and may block in {@link Handshake#exchange}.
   *
   * @throws DeclinedException if this end cannot use the transport, or the other one says so; the
   *     method first frees what it took
   */
  Connection connect(Handshake handshake) throws IOException;

  /**
   * Prepares host memory for transfers with no copy, if this transport needs that.
   *
   * @return what undoes it
   */
  default Runnable register(long address, long bytes) {
    return () -> {};
  }

  /** Frees what the transport holds, after its connections are closed. */
  @Override
  default void close() {}
}
