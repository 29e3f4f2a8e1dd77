package org.dl4jdist.collectives.executor.host;

import java.util.Arrays;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.executor.host.Place.Inbound;
import org.dl4jdist.collectives.executor.host.Place.Outbound;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.Sender;

/** A schedule's step with its operands bound. Within a round it runs whole or not at all. */
final class BoundStep {
  private final Workspace workspace;
  private final Chunks.Selection measured;
  private final Place[] sources;
  private final Place[] destinations;
  private final boolean completes;
  private final Inbound[] inbound;
  private final Sender[] outbound;
  private final Place[] kept;
  private final long[] from;
  private final long[] to;

  /** The lengths of the slices in the round last measured. */
  private final int[] slices;

  private long inChunk;
  private int slotBytes;
  private long remainingBytes;

  BoundStep(
      Workspace workspace,
      Chunks.Selection measured,
      Place[] sources,
      Place[] destinations,
      boolean completes) {
    this.workspace = workspace;
    this.measured = measured;
    this.sources = sources;
    this.destinations = destinations;
    this.completes = completes;
    inbound = Arrays.stream(sources).filter(Inbound.class::isInstance).toArray(Inbound[]::new);
    outbound =
        Arrays.stream(destinations)
            .filter(Outbound.class::isInstance)
            .map(place -> ((Outbound) place).sender())
            .toArray(Sender[]::new);
    kept = Arrays.stream(destinations).filter(p -> !(p instanceof Outbound)).toArray(Place[]::new);
    from = new long[sources.length];
    to = new long[destinations.length];
    slices = new int[measured.parts().length];
  }

  /**
   * Works out this step's slices for a round.
   *
   * @return whether it has data for a later round too
   */
  boolean measure(long round) {
    inChunk = round * workspace.sliceBytes;
    slotBytes = 0;
    remainingBytes = 0;
    for (int nth = 0; nth < slices.length; nth++) {
      long remaining = Math.max(0, measured.bytes(nth) - inChunk);
      slices[nth] = (int) Math.min(remaining, workspace.sliceBytes);
      slotBytes += slices[nth];
      remainingBytes += remaining;
    }
    return remainingBytes > slotBytes;
  }

  /** Runs the measured round, unless the step has to wait. */
  boolean tryRun() {
    if (slotBytes == 0 && inChunk > 0) {
      return true;
    }
    // What remains is signed too: in an uneven all-to-all, only the two ends know the count.
    long signature = workspace.signature + remainingBytes;
    if (!hasRoom() || !hasArrived(signature) || (workspace.hasLent() && wouldOverwriteLoan())) {
      return false;
    }
    for (Inbound source : inbound) {
      if (source.reply() != null && source.reply().hasRoom()) {
        source.receiver().passTo(source.reply());
      }
    }
    boolean divides = completes && workspace.reduction == ReduceOp.AVG;
    boolean reduces = sources.length > 1 || divides;
    if (!reduces && slices.length == 1 && sources[0] instanceof Place.Array array) {
      offer(array.address(0, inChunk, 0, slotBytes), signature);
    } else {
      moveSlices(reduces, divides);
      for (Sender sender : outbound) {
        sender.publish(slotBytes, signature);
      }
    }
    for (Inbound source : inbound) {
      source.receiver().release();
    }
    return true;
  }

  private boolean hasRoom() {
    for (Sender sender : outbound) {
      if (!sender.hasRoom()) {
        return false;
      }
    }
    return true;
  }

  private boolean hasArrived(long signature) {
    for (Inbound source : inbound) {
      if (!source.receiver().hasMessage()) {
        return false;
      }
      if (source.receiver().signature() != signature || source.receiver().bytes() != slotBytes) {
        workspace.group.disagreed(source.rank());
        return false;
      }
    }
    return true;
  }

  private boolean wouldOverwriteLoan() {
    for (Place place : kept) {
      for (int nth = 0; nth < slices.length; nth++) {
        long address = place.address(nth, inChunk, 0, slotBytes);
        boolean unchanged =
            sources.length == 1
                && !completes
                && sources[0].address(nth, inChunk, 0, slotBytes) == address;
        if (!unchanged && workspace.isOnLoan(address, slices[nth])) {
          return true;
        }
      }
    }
    return false;
  }

  /** Copies one slice of the caller's memory: to peers first, and with no copy where they can. */
  private void offer(long address, long signature) {
    for (Sender sender : outbound) {
      if (sender.send(address, slotBytes, signature)) {
        workspace.lentTo(sender);
      }
    }
    for (Place place : kept) {
      Memory.copy(address, place.address(0, inChunk, 0, slotBytes), slotBytes);
    }
  }

  private void moveSlices(boolean reduces, boolean divides) {
    int inSlot = 0;
    for (int nth = 0; nth < slices.length; inSlot += slices[nth++]) {
      for (int i = 0; i < from.length; i++) {
        from[i] = sources[i].address(nth, inChunk, inSlot, slotBytes);
      }
      for (int i = 0; i < to.length; i++) {
        to[i] = destinations[i].address(nth, inChunk, inSlot, slotBytes);
      }
      if (reduces) {
        workspace.reduce(from, to, slices[nth], divides);
      } else {
        for (long destination : to) {
          Memory.copy(from[0], destination, slices[nth]);
        }
      }
    }
  }
}
