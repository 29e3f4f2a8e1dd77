package org.dl4jdist.collectives.cuda;

import jcuda.driver.CUevent;
import jcuda.driver.CUevent_flags;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;

/** A place in a stream's work, which the host can poll and other streams can wait for. */
public final class Event implements AutoCloseable {
  private final Gpu gpu;
  private final CUevent event = new CUevent();
  private boolean closed;

  /** Creates an event that has recorded nothing. */
  public Event(Gpu gpu) {
    this.gpu = gpu;
    gpu.call(
        "Creating an event",
        () -> JCudaDriver.cuEventCreate(event, CUevent_flags.CU_EVENT_DISABLE_TIMING));
  }

  /** Marks the end of the work that is now on a stream, in place of any earlier mark. */
  public void record(Stream stream) {
    gpu.call("Recording an event", () -> JCudaDriver.cuEventRecord(event, stream.object()));
  }

  /**
   * Returns whether the marked work has run.
   *
   * @throws CudaException if a kernel has faulted
   */
  public boolean isDone() {
    int status = gpu.status(() -> JCudaDriver.cuEventQuery(event));
    if (status == CUresult.CUDA_ERROR_NOT_READY) {
      return false;
    }
    gpu.check(status, "Work");
    return true;
  }

  CUevent object() {
    return event;
  }

  /** Destroys the event. Streams that were told to wait for it still do. */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      gpu.status(() -> JCudaDriver.cuEventDestroy(event));
    }
  }
}
