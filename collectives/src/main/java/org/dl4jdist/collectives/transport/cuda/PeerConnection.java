package org.dl4jdist.collectives.transport.cuda;

import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.FifoShape;

/** Either end of a FIFO in the receiving GPU's memory. Kernels do all the work on it. */
final class PeerConnection implements Connection {
  private final Fifo fifo;
  private final String transport;
  private final Runnable release;
  private boolean closed;

  PeerConnection(long address, FifoShape shape, String transport, Runnable release) {
    this.fifo = new Fifo(address, shape.slots(), shape.slotBytes(), 0, null);
    this.transport = transport;
    this.release = release;
  }

  @Override
  public Fifo fifo() {
    return fifo;
  }

  @Override
  public String transport() {
    return transport;
  }

  @Override
  public boolean pump() {
    return false;
  }

  @Override
  public boolean prepareToSleep() {
    return false;
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      release.run();
    }
  }
}
