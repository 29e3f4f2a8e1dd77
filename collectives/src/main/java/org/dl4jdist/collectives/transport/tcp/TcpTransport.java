package org.dl4jdist.collectives.transport.tcp;

import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.transport.Transport;

/** Sends slots, each with its header, down the socket that carried the handshake. */
public final class TcpTransport implements Transport {
  /** This transport's name in logs, and in {@code NCCL_NET}. */
  public static final String NAME = "Socket";

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Connection connect(Handshake handshake) {
    return handshake.sending() ? new TcpOutlet(handshake) : new TcpInlet(handshake);
  }
}
