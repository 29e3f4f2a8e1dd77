package org.dl4jdist.collectives.cuda;

import java.lang.ref.Reference;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;
import org.dl4jdist.collectives.Buffer;

/** A queue of work on one GPU. Only the methods that say so wait for that work. */
public final class Stream implements AutoCloseable {
  private final Gpu gpu;
  private final CUstream stream;
  private boolean owned;

  private Stream(Gpu gpu, CUstream stream, boolean owned) {
    this.gpu = gpu;
    this.stream = stream;
    this.owned = owned;
  }

  /** Creates a stream that does not wait for the default stream. */
  public static Stream create(Gpu gpu) {
    return create(gpu, 0);
  }

  private static Stream create(Gpu gpu, int priority) {
    CUstream stream = new CUstream();
    int flags = CUstream_flags.CU_STREAM_NON_BLOCKING;
    gpu.call(
        "Creating a stream", () -> JCudaDriver.cuStreamCreateWithPriority(stream, flags, priority));
    return new Stream(gpu, stream, true);
  }

  /** Creates a stream whose blocks are scheduled ahead of those of ordinary streams. */
  public static Stream createUrgent(Gpu gpu) {
    int[] least = {0};
    int[] greatest = {0};
    gpu.call("Creating a stream", () -> JCudaDriver.cuCtxGetStreamPriorityRange(least, greatest));
    return create(gpu, greatest[0]);
  }

  /** Wraps somebody else's {@code CUstream}, or the default stream for 0. Closing does nothing. */
  public static Stream of(Gpu gpu, long handle) {
    return new Stream(gpu, Driver.withHandle(new CUstream(), handle), false);
  }

  /** Returns the {@code CUstream}. */
  public long handle() {
    return Driver.handle(stream);
  }

  /** Queues a copy between any two addresses. Only from pageable host memory may it block. */
  public void copy(long to, long from, long bytes) {
    if (bytes > 0) {
      gpu.call(
          "Copying",
          () -> JCudaDriver.cuMemcpyAsync(Driver.pointer(to), Driver.pointer(from), bytes, stream));
    }
  }

  /** Copies between buffers on any devices after the queued work, and waits for the copy. */
  public void copyAndWait(Buffer to, Buffer from) {
    if (to.bytes() != from.bytes()) {
      throw new IllegalArgumentException("Cannot copy " + from + " to " + to);
    }
    copy(to.address(), from.address(), from.bytes());
    synchronize();
    Reference.reachabilityFence(to);
    Reference.reachabilityFence(from);
  }

  /** Queues the zeroing of device memory. */
  public void clear(long address, long bytes) {
    gpu.call(
        "Clearing memory",
        () -> JCudaDriver.cuMemsetD8Async(Driver.pointer(address), (byte) 0, bytes, stream));
  }

  /** Makes later work wait for what an event has recorded by now. */
  public void waitFor(Event event) {
    gpu.call("Ordering streams", () -> JCudaDriver.cuStreamWaitEvent(stream, event.object(), 0));
  }

  /** Blocks until the queued work has run. */
  public void synchronize() {
    gpu.call("Waiting for a stream", () -> JCudaDriver.cuStreamSynchronize(stream));
  }

  CUstream object() {
    return stream;
  }

  /** Destroys the stream once its work has run, without waiting for that. */
  @Override
  public void close() {
    if (owned) {
      owned = false;
      gpu.status(() -> JCudaDriver.cuStreamDestroy(stream));
    }
  }
}
