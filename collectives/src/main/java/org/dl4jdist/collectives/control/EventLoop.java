package org.dl4jdist.collectives.control;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * The control thread: it sleeps in a selector and runs sockets, tasks and timers one at a time, so
 * what it owns needs no locks. Only {@link #execute}, {@link #stop} and {@link #awaitEnd} may be
 * called from other threads.
 */
final class EventLoop implements Executor {
  private record Timer(long due, Runnable task) {}

  private final Selector selector;
  private final Thread thread;
  private final long origin = System.nanoTime();
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Queue<Timer> timers = new PriorityQueue<>(Comparator.comparingLong(Timer::due));
  private volatile Consumer<Throwable> onError;
  private volatile boolean stopped;

  private EventLoop(String name, Consumer<Throwable> onError) {
    try {
      selector = Selector.open();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    this.onError = onError;
    thread = new Thread(this::run, name);
    thread.setDaemon(true);
  }

  /** Starts a loop that gives whatever its tasks throw to {@code onError}, and goes on. */
  static EventLoop start(String name, Consumer<Throwable> onError) {
    var loop = new EventLoop(name, onError);
    loop.thread.start();
    return loop;
  }

  void onError(Consumer<Throwable> handler) {
    onError = handler;
  }

  /** Runs a task soon; never, if the loop has stopped. */
  @Override
  public void execute(Runnable task) {
    if (!stopped) {
      tasks.add(task);
      selector.wakeup();
    }
  }

  void after(Duration delay, Runnable task) {
    timers.add(new Timer(now() + delay.toNanos(), task));
  }

  /** Continues a future that the control thread completes; what the rest throws is not lost. */
  @SuppressWarnings("FutureReturnValueIgnored")
  <T> void when(CompletableFuture<T> future, Consumer<T> done, Consumer<Throwable> failed) {
    future.whenComplete(
        (value, cause) ->
            guard(cause == null ? () -> done.accept(value) : () -> failed.accept(cause)));
  }

  /** Runs {@code ready} whenever the channel is; a second call replaces the first. */
  SelectionKey register(SelectableChannel channel, int interest, Runnable ready)
      throws IOException {
    return channel.configureBlocking(false).register(selector, interest, ready);
  }

  /** Forgets a channel, so that it outlives the loop. */
  void release(SelectableChannel channel) {
    SelectionKey key = channel.keyFor(selector);
    if (key != null) {
      key.cancel();
    }
  }

  /** Ends the thread, which closes every channel that is still registered. */
  void stop() {
    stopped = true;
    selector.wakeup();
  }

  void awaitEnd(Duration wait) {
    if (Thread.currentThread().equals(thread)) {
      return;
    }
    // A rank is often closed because it was interrupted; it must still say that it is leaving.
    boolean interrupted = Thread.interrupted();
    try {
      TimeUnit.NANOSECONDS.timedJoin(thread, wait.toNanos());
    } catch (InterruptedException e) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Closes something whose failure to close changes nothing. */
  static void discard(Closeable resource) {
    try {
      resource.close();
    } catch (IOException ignored) {
      // The descriptor is released either way.
    }
  }

  private void run() {
    try {
      while (!stopped) {
        Timer next = timers.peek();
        long millis = next == null ? 0 : Math.max(1, (next.due() - now()) / 1_000_000 + 1);
        selector.select(this::dispatch, millis);
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
          guard(task);
        }
        for (long now = now(); !timers.isEmpty() && timers.element().due() <= now; ) {
          guard(timers.remove().task());
        }
      }
    } catch (IOException e) {
      onError.accept(e);
    } finally {
      stopped = true;
      selector.keys().stream().filter(SelectionKey::isValid).forEach(key -> discard(key.channel()));
      discard(selector);
    }
  }

  private void dispatch(SelectionKey key) {
    if (key.isValid()) {
      guard((Runnable) key.attachment());
    }
  }

  private void guard(Runnable task) {
    try {
      task.run();
    } catch (RuntimeException | Error e) {
      onError.accept(e);
    }
  }

  private long now() {
    return System.nanoTime() - origin;
  }
}
