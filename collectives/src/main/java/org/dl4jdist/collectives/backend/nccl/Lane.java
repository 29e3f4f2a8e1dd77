package org.dl4jdist.collectives.backend.nccl;

import java.util.function.IntSupplier;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.backend.foreign.Transfer;

/** A stream of one communicator's own, in CUDA for NCCL or in HIP for RCCL. */
interface Lane extends AutoCloseable {
  Device device();

  /** Returns the stream's handle. */
  long stream();

  /** Calls a function with the lane's GPU as the thread's current one. */
  int onDevice(IntSupplier function);

  /** Makes later work on the lane wait for what is now on another stream. */
  void follow(long stream);

  /** Returns the work that is now on the lane. It must be polled until it has ended. */
  Transfer mark();

  @Override
  void close();
}
