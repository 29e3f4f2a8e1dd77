package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.transport.Reactor;

/**
 * Wakes the progress engine when an armed completion queue has news. A selector takes only Java's
 * own channels, so a thread sleeps on the verbs channel for it.
 */
final class CompletionChannel implements AutoCloseable {
  final long handle;
  private final Verbs verbs;
  private final Linux linux;
  private final Reactor reactor;
  private final int descriptor;
  private final int stop;
  private final Thread thread;
  private final AtomicLong events = new AtomicLong();

  CompletionChannel(Verbs verbs, Linux linux, long handle, Reactor reactor) throws IOException {
    this.verbs = verbs;
    this.linux = linux;
    this.handle = handle;
    this.reactor = reactor;
    descriptor = (int) Field.CHANNEL_FD.get(handle);
    // Destroying a queue takes its events back, even after the descriptor has been found readable.
    linux.makeNonBlocking(descriptor);
    stop = linux.createEvent();
    thread = new Thread(this::relay, "dl4j-dist-completions");
    thread.setDaemon(true);
    thread.start();
  }

  /** Returns how many events there have been. Each has disarmed a queue. */
  long events() {
    return events.get();
  }

  private void relay() {
    long[] queue = {0};
    long[] tag = {0};
    while (linux.awaitReadable(descriptor, stop)) {
      if (verbs.ibv_get_cq_event(handle, queue, tag) == 0) {
        verbs.ibv_ack_cq_events(queue[0], 1);
        events.incrementAndGet();
        reactor.wake();
      }
    }
  }

  @Override
  public void close() {
    linux.raiseEvent(stop);
    boolean interrupted = Thread.interrupted();
    try {
      thread.join(TimeUnit.MINUTES.toMillis(1));
    } catch (InterruptedException e) {
      interrupted = true;
    }
    linux.close(stop);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
