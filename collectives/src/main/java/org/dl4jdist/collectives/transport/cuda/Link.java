package org.dl4jdist.collectives.transport.cuda;

import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.PinnedMemory;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.shm.ShmTransport;
import org.jspecify.annotations.Nullable;

/**
 * Any connection, as a kernel sees it. A FIFO in host memory is pinned, and the kernel works it in
 * place; so a network transport sends one slot while the kernel fills the next.
 */
public final class Link implements AutoCloseable {
  private final Connection connection;
  private final @Nullable PinnedMemory pinned;

  /** Puts a connection that nothing has used yet within a GPU's reach. */
  public Link(Gpu gpu, Connection connection) {
    this.connection = connection;
    Region memory = connection.fifo().memory();
    pinned = memory == null ? null : PinnedMemory.pin(gpu, memory);
  }

  /** Returns the connection. */
  public Connection connection() {
    return connection;
  }

  /** Returns whether the host must pump the connection while a kernel uses it. */
  public boolean isProxied() {
    return pinned != null && !connection.transport().equals(ShmTransport.NAME);
  }

  /**
   * Returns the kernel's {@code End} and its first {@code Position} (launch.h).
   *
   * @param lowLatency whether to speak LL. A proxied link never does: a network may tear a line
   *     apart, and the proxy waits for the tail in any case.
   */
  public long[] describe(int peer, boolean lowLatency) {
    Fifo host = connection.fifo();
    long address = pinned == null ? host.address() : pinned.deviceAddress();
    Fifo fifo = new Fifo(address, host.slots(), host.slotBytes(), host.devicePayloads(), null);
    return new long[] {
      fifo.head(),
      fifo.slot(0),
      fifo.slot(1) - fifo.slot(0),
      fifo.payload(0),
      fifo.payload(1) - fifo.payload(0),
      fifo.slotBytes(),
      Integer.numberOfTrailingZeros(fifo.slots()),
      lowLatency && !isProxied() ? 1 : 0,
      peer,
      0,
      0
    };
  }

  /** Unpins the FIFO, and leaves the connection open. */
  @Override
  public void close() {
    if (pinned != null) {
      pinned.close();
    }
  }
}
