package org.dl4jdist.collectives.control;

import java.util.function.Supplier;
import org.dl4jdist.collectives.RankFailedException;

/** The news that a rank has left the job in good order. */
public final class Departure {
  private final Peer peer;
  private final boolean closed;
  private final byte[] farewell;

  Departure(Peer peer, boolean closed, byte[] farewell) {
    this.peer = peer;
    this.closed = closed;
    this.farewell = farewell;
  }

  /** Returns the rank that left. */
  public int rank() {
    return peer.rank();
  }

  /** Returns what it gave to {@link Control#farewell(Supplier)}; empty if nothing. */
  public byte[] farewell() {
    return farewell.clone();
  }

  /** Returns the failure to abort with when the rank was still needed. */
  public RankFailedException toException() {
    return new RankFailedException(
        peer.rank(),
        peer
            + (closed ? " closed its group" : " exited")
            + " while other ranks still needed it. It threw an exception, was told to stop, or made"
            + " fewer calls than they did: see its output",
        null);
  }
}
