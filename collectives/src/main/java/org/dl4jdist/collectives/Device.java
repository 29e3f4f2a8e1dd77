package org.dl4jdist.collectives;

/**
 * Whose memory a {@link Buffer} is in.
 *
 * @param ordinal the CUDA device's number among those visible to this process, or -1 for the host
 */
public record Device(int ordinal) {
  /** Ordinary memory. */
  public static final Device HOST = new Device(-1);

  /** Checks the ordinal. */
  public Device {
    if (ordinal < -1) {
      throw new IllegalArgumentException("There is no device number " + ordinal);
    }
  }

  /** Returns the GPU with the given number. */
  public static Device cuda(int ordinal) {
    if (ordinal < 0) {
      throw new IllegalArgumentException("There is no CUDA device number " + ordinal);
    }
    return new Device(ordinal);
  }

  /** Returns whether Java may read and write this memory. */
  public boolean isHost() {
    return ordinal < 0;
  }

  @Override
  public String toString() {
    return isHost() ? "host" : "cuda:" + ordinal;
  }
}
