package org.dl4jdist.collectives.transport;

/**
 * Names one of the connections from one rank to another.
 *
 * @param communicator the communicator's identity, the same on all its ranks
 * @param use what travels on it
 * @param channel the schedule's channel, or any number that tells connections of one use apart
 */
public record Lane(long communicator, Use use, int channel) {
  /** What a connection carries. */
  public enum Use {
    /** Collectives on host memory. */
    HOST_COLLECTIVES,
    /** Sends and receives on host memory. */
    HOST_MESSAGES,
    /** Collectives on GPU memory. */
    DEVICE_COLLECTIVES,
    /** Sends and receives on GPU memory. */
    DEVICE_MESSAGES
  }
}
