package org.dl4jdist.collectives.transport;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.dl4jdist.collectives.control.Control;

/** The selector in which a rank's progress engine sleeps. */
public final class SelectorReactor implements Reactor, AutoCloseable {
  private static final long NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  private final Control control;
  private final Selector selector;
  private final AtomicInteger backlog = new AtomicInteger();

  /** Opens the selector. Broken connections are reported to {@code control}. */
  public SelectorReactor(Control control) {
    this.control = control;
    try {
      selector = Selector.open();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public SelectionKey watch(SocketChannel socket, Runnable whenReady) {
    try {
      return socket.register(selector, 0, whenReady);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void wake() {
    selector.wakeup();
  }

  @Override
  public void backlog(int change) {
    backlog.addAndGet(change);
  }

  /** Returns whether any connection is behind. Any thread may ask. */
  public boolean hasBacklog() {
    return backlog.get() > 0;
  }

  @Override
  public void broken(int peer, String reason) {
    control.lost(peer, new IOException(reason));
  }

  /** Sleeps until a socket is ready or {@link #wake} is called, and at most for the given time. */
  public void sleep(long nanos) {
    try {
      selector.select(SelectorReactor::serve, TimeUnit.NANOSECONDS.toMillis(nanos) + 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sleeps for less than a selector can. */
  public void nap() {
    LockSupport.parkNanos(NAP_NANOS);
    poll();
  }

  /** Serves the sockets that are ready, and lets go of those that are closed. */
  public void poll() {
    try {
      selector.selectNow(SelectorReactor::serve);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void serve(SelectionKey key) {
    ((Runnable) key.attachment()).run();
  }

  @Override
  public void close() {
    try {
      selector.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
