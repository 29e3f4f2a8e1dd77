package org.dl4jdist.collectives.backend.nccl;

import java.util.function.IntSupplier;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.backend.foreign.Transfer;
import org.dl4jdist.collectives.cuda.Event;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;

/** A lane on an NVIDIA GPU. */
final class CudaLane implements Lane {
  private final Gpu gpu;
  private final Stream own;

  CudaLane(Gpu gpu) {
    this.gpu = gpu;
    this.own = Stream.createUrgent(gpu);
  }

  @Override
  public Device device() {
    return gpu.device();
  }

  @Override
  public long stream() {
    return own.handle();
  }

  @Override
  public int onDevice(IntSupplier function) {
    return gpu.status(function);
  }

  @Override
  public void follow(long stream) {
    try (Event event = new Event(gpu)) {
      event.record(Stream.of(gpu, stream));
      own.waitFor(event);
    }
  }

  @Override
  public Transfer mark() {
    Event event = new Event(gpu);
    event.record(own);
    return new Transfer() {
      @Override
      public boolean poll() {
        boolean done = event.isDone();
        if (done) {
          event.close();
        }
        return done;
      }

      @Override
      public boolean orderBefore(long stream) {
        Stream.of(gpu, stream).waitFor(event);
        return true;
      }
    };
  }

  @Override
  public void close() {
    own.close();
  }
}
