package org.dl4jdist.collectives.executor.cuda;

import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.cuda.Event;
import org.dl4jdist.collectives.cuda.PinnedMemory;
import org.dl4jdist.collectives.cuda.Reclaimer;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.executor.Task;
import org.dl4jdist.collectives.transport.Connection;
import org.jspecify.annotations.Nullable;

/** One launch, and its proxy: it feeds the network for the kernel and watches for its end. */
final class Flight implements Task {
  private enum State {
    RUNNING,
    DONE,
    GAVE_UP
  }

  private final KernelQueue queue;
  private final Program program;
  private final long number;
  private final Event ended;
  private final @Nullable PinnedMemory parts;

  @SuppressWarnings("UnusedVariable") // It keeps the buffers' owners reachable.
  private final Call call;

  private volatile State state = State.RUNNING;

  /**
   * Takes over an event that follows the kernel.
   *
   * @param parts the pinned memory from which the launch copies its uneven parts
   */
  Flight(
      KernelQueue queue,
      Program program,
      Call call,
      long number,
      Event ended,
      @Nullable PinnedMemory parts) {
    this.queue = queue;
    this.program = program;
    this.call = call;
    this.number = number;
    this.ended = ended;
    this.parts = parts;
  }

  @Override
  public synchronized boolean advance() {
    if (!queue.isOldest(this)) {
      return false;
    }
    if (!ended.isDone()) {
      return pump();
    }
    if (queue.status().succeeded(number)) {
      // The kernel's last slots. What the network cannot take now, it asks the engine to finish.
      boolean moved = true;
      while (moved) {
        moved = pump();
      }
      land(State.DONE);
    } else {
      int rank = queue.status().disagreeing();
      land(State.GAVE_UP);
      if (rank >= 0) {
        queue.wiring().group().disagreed(rank);
      }
    }
    return true;
  }

  @Override
  public boolean isDone() {
    return state == State.DONE;
  }

  @Override
  public boolean needsPolling() {
    return state == State.RUNNING;
  }

  @Override
  public synchronized boolean orderBefore(long stream) {
    if (state == State.RUNNING) {
      Stream.of(queue.wiring().gpu(), stream).waitFor(ended);
    }
    return state != State.GAVE_UP;
  }

  /** Returns whether the kernel has left the GPU, well or badly. */
  synchronized boolean hasEnded() {
    return state != State.RUNNING || ended.isDone();
  }

  /** Stops watching a launch whose job has failed. */
  synchronized void abandon() {
    if (state == State.RUNNING) {
      land(State.GAVE_UP);
    }
  }

  private boolean pump() {
    boolean moved = false;
    for (Connection connection : program.proxied()) {
      moved |= connection.pump();
    }
    return moved;
  }

  private void land(State outcome) {
    ended.close();
    queue.landed(this, parts);
    Reclaimer.kernelEnded();
    state = outcome;
  }
}
