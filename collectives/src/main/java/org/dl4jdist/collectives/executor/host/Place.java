package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.transport.Receiver;
import org.dl4jdist.collectives.transport.Sender;
import org.jspecify.annotations.Nullable;

/** A schedule's operand, bound to memory or to a connection. */
sealed interface Place {
  /**
   * Returns the address of the slice of a step's nth chunk.
   *
   * @param inChunk how far into the chunk this round's slice begins
   * @param inSlot the bytes in the step's earlier slices
   * @param slotBytes the bytes in all its slices
   */
  long address(int nth, long inChunk, int inSlot, int slotBytes);

  /** The call's input or output. */
  record Array(Chunks.Selection chunks) implements Place {
    @Override
    public long address(int nth, long inChunk, int inSlot, int slotBytes) {
      return chunks.address(nth) + inChunk;
    }
  }

  /** Room for one slice of each chunk. */
  record Scratch(long[] addresses) implements Place {
    @Override
    public long address(int nth, long inChunk, int inSlot, int slotBytes) {
      return addresses[nth];
    }
  }

  /** The slot that has arrived from a rank, and the connection back if the schedule has one. */
  record Inbound(int rank, Receiver receiver, @Nullable Sender reply) implements Place {
    @Override
    public long address(int nth, long inChunk, int inSlot, int slotBytes) {
      return receiver.payload() + inSlot;
    }
  }

  /** The next slot to a rank. */
  record Outbound(Sender sender) implements Place {
    @Override
    public long address(int nth, long inChunk, int inSlot, int slotBytes) {
      return sender.payload(slotBytes) + inSlot;
    }
  }
}
