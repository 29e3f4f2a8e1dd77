package org.dl4jdist.collectives.backend.foreign;

/** Calls that a native library is running. */
public interface Transfer {
  /** Helps the calls on, without blocking, and returns whether they have ended. */
  boolean poll();

  /** Makes a CUDA stream wait for the calls, or returns false if only the host can wait. */
  default boolean orderBefore(long stream) {
    return false;
  }
}
