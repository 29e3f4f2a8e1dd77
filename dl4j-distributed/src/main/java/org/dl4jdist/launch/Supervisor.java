package org.dl4jdist.launch;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Sees the children of one attempt to their end: when one fails, all end, and none outlives it. */
final class Supervisor implements AutoCloseable {
  /** How long the others get to notice a failure and throw, and then how long to obey SIGTERM. */
  static final Duration WIND_DOWN = Duration.ofSeconds(5);

  private static final Duration FOREVER = Duration.ofNanos(Long.MAX_VALUE);

  /** Starts one child. */
  @FunctionalInterface
  interface Starter {
    Child start() throws IOException;
  }

  private final List<Child> children = new ArrayList<>();
  private final List<Child> ended = new ArrayList<>();
  private @Nullable Duration grace;

  synchronized void start(Starter starter) throws IOException {
    if (grace == null) {
      Child child = starter.start();
      children.add(child);
      var unused = child.process().onExit().thenRun(() -> onExit(child));
    }
  }

  /** Ends the attempt, from any thread. Children that outlast {@code time} are killed. */
  synchronized void stop(Duration time) {
    grace = time;
    notifyAll();
  }

  /** Returns, once all children have ended, the failure that brought on the others. */
  synchronized Optional<Failure> await() throws InterruptedException {
    waitUntil(() -> grace != null || ended.stream().anyMatch(Supervisor::failed), FOREVER);
    waitUntil(() -> grace != null, WIND_DOWN);
    children.stream().filter(child -> child.process().isAlive()).forEach(Child::terminate);
    waitUntil(() -> false, grace == null ? WIND_DOWN : grace);
    close();
    waitUntil(() -> false, WIND_DOWN);

    List<Failure> failures = new ArrayList<>();
    for (Child child : ended) {
      child.finish().ifPresent(failures::add);
    }
    return failures.stream().min(Comparator.comparing(Failure::kind));
  }

  /** Kills whatever still runs. */
  @Override
  public synchronized void close() {
    for (Child child : children) {
      if (child.process().isAlive()) {
        List<ProcessHandle> descendants = child.process().descendants().toList();
        // Process.destroy would close the pipes, and lose the child's last output.
        child.process().toHandle().destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
      }
    }
  }

  private static boolean failed(Child child) {
    return child.process().exitValue() != 0;
  }

  private synchronized void onExit(Child child) {
    ended.add(child);
    notifyAll();
  }

  /** Returns early, too, when no child is left. */
  private void waitUntil(BooleanSupplier condition, Duration limit) throws InterruptedException {
    long start = System.nanoTime();
    long left = limit.toNanos();
    while (left > 0 && ended.size() < children.size() && !condition.getAsBoolean()) {
      TimeUnit.NANOSECONDS.timedWait(this, left);
      left = limit.toNanos() - (System.nanoTime() - start);
    }
  }
}
