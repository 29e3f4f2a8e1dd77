package org.dl4jdist.collectives.executor.cuda;

import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.cuda.Event;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;
import org.jspecify.annotations.Nullable;

/** One send or receive, from its submission to the end of its kernel. */
final class Transfer {
  private final Call call;
  private final Event ready;
  private volatile @Nullable Flight flight;

  /** Marks the place in the caller's stream that the kernel will have to wait for. */
  Transfer(Gpu gpu, Call call) {
    this.call = call;
    ready = new Event(gpu);
    ready.record(Stream.of(gpu, call.stream()));
  }

  Call call() {
    return call;
  }

  /** Makes a queue's next launch, which must be this transfer's, wait for the caller's stream. */
  void precede(KernelQueue queue) {
    queue.waitFor(ready);
    discard();
  }

  void launched(Flight launch) {
    flight = launch;
  }

  boolean isDone() {
    Flight launch = flight;
    return launch != null && launch.isDone();
  }

  /** Makes a stream wait for the kernel, unless it has not been launched yet. */
  boolean orderBefore(long stream) {
    Flight launch = flight;
    return launch != null && launch.orderBefore(stream);
  }

  void discard() {
    ready.close();
  }
}
