package org.dl4jdist.group;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Internal: the bridge from an ND4J backend's arrays to buffers. It is public so that another
 * package can implement it, and may change in any release.
 */
public interface ArrayMemory {
  /** Returns the device on which collectives see the arrays. */
  Device device();

  /** Returns the CUDA stream on which the calling thread's ND4J operations run; 0 on the host. */
  long stream();

  /**
   * Lends an array's memory to a call. Work queued on {@link #stream()} afterwards sees the array's
   * present values there.
   *
   * @param array an array with at least one element, consecutive in row-major order
   */
  Loan lend(INDArray array);

  /** An array's memory while a call uses it. */
  interface Loan {
    /** Returns the memory. */
    Buffer buffer();

    /** Tells ND4J that the call, which has ended, wrote to the memory. */
    default void written() {}
  }
}
