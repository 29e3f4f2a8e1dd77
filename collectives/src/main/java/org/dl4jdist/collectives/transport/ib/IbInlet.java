package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.Handshake;
import org.jspecify.annotations.Nullable;

/**
 * The receiving end. It publishes a slot when the write into it has completed, and credits the
 * sender with its head each time half of the slots have been released.
 *
 * <p>A completion does not mean that a write has reached a GPU's memory, which lies on another PCI
 * path than the queue. A read from there cannot overtake the write, so such a slot is published
 * when a read of one byte has completed.
 */
final class IbInlet extends IbConnection {
  private static final int CREDITS_PER_SIGNAL = 2;

  private final @Nullable QueuePair flusher;
  private long credited;
  private long credits;

  IbInlet(Endpoint end, Handshake handshake, PortFinder ports) throws DeclinedException {
    super(end, handshake, ports);
    flusher = fifo.devicePayloads() == 0 ? null : end.loopback();
  }

  @Override
  public void completed(int opcode, long id, int immediate) throws IOException {
    if (opcode == Abi.IBV_WC_RDMA_READ) {
      publish(id);
    } else if (opcode == Abi.IBV_WC_RECV_RDMA_WITH_IMM) {
      long message = credited + (immediate - (int) credited);
      long bytes = Memory.getLong(fifo.slot(message) + Fifo.SIZE);
      if (message < credited
          || message - credited >= fifo.slots()
          || bytes < 0
          || bytes > fifo.slotBytes()) {
        throw new IOException("a malformed message arrived");
      }
      end.pairs.get((int) id).expectImmediate(id);
      if (flusher == null || bytes == 0) {
        publish(message);
      } else {
        // The slot's own payload area is unused when payloads are on the GPU.
        flusher
            .local(fifo.slot(message) + Fifo.HEADER_BYTES, 1, end.slotKeys.local())
            .remote(fifo.payload(message) + bytes - 1, end.payloadKeys.remote())
            .read(message);
      }
    }
  }

  private void publish(long message) {
    Memory.putLongRelease(fifo.slot(message), message + 1);
  }

  @Override
  boolean post() throws IOException {
    long head = Memory.getLongAcquire(fifo.head());
    if (2 * (head - credited) < fifo.slots()) {
      return false;
    }
    credited = head;
    end.pairs
        .get(0)
        .local(0, 0, 0)
        .remote(end.remoteFifo.address(), end.remoteSlotKey)
        .writeWithImmediate(head, (int) head, ++credits % CREDITS_PER_SIGNAL == 0);
    return true;
  }

  @Override
  boolean awaitsCompletion() {
    return false;
  }

  @Override
  void abandon(boolean peerClosed) {
    // What has been published stays there for the consumer.
  }
}
