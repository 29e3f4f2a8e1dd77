package org.dl4jdist.collectives.backend;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;

/** Runs the ranks of a job as threads of this JVM, over the same transports as processes use. */
public final class ThreadRanks {
  /** How long the other ranks get to notice a failure and end. */
  private static final Duration WIND_DOWN = Duration.ofSeconds(30);

  /** What each rank does. */
  @FunctionalInterface
  public interface Body<T extends @Nullable Object> {
    /** Runs one rank. The group is closed afterwards. */
    T run(Communicator world) throws Exception;
  }

  private record Outcome<T extends @Nullable Object>(
      int rank, @Nullable T result, @Nullable Throwable failure) {}

  private ThreadRanks() {}

  /**
   * Runs a job and returns each rank's result, in rank order. If a rank throws, the job is aborted,
   * and the exception that started it is thrown here: as it is, or, if it is a checked one, as the
   * cause of a {@link RankFailedException}.
   *
   * @param ranks each rank's settings, from {@link Settings#forThreads}
   * @param limit the time for the whole job
   */
  public static <T extends @Nullable Object> List<T> call(
      List<Settings> ranks, Duration limit, Body<T> body) {
    BlockingQueue<Outcome<T>> ended = new LinkedBlockingQueue<>();
    List<Thread> threads = new ArrayList<>();
    for (Settings settings : ranks) {
      Thread thread =
          new Thread(() -> ended.add(runRank(settings, body)), "rank-" + settings.rank());
      thread.setDaemon(true);
      threads.add(thread);
      thread.start();
    }
    List<Outcome<T>> outcomes = collect(ended, threads, limit);
    throwFirstCause(outcomes);
    if (outcomes.size() < threads.size()) {
      throw overdue(threads, limit);
    }
    List<T> results = new ArrayList<>(Collections.nCopies(ranks.size(), null));
    outcomes.forEach(outcome -> results.set(outcome.rank, outcome.result));
    return Collections.unmodifiableList(results);
  }

  private static <T extends @Nullable Object> Outcome<T> runRank(Settings settings, Body<T> body) {
    try (Communicator world = Backend.connect(settings)) {
      try {
        return new Outcome<>(settings.rank(), body.run(world), null);
      } catch (Exception | Error failure) {
        world.abort(failure);
        throw failure;
      }
    } catch (Exception | Error failure) {
      return new Outcome<>(settings.rank(), null, failure);
    }
  }

  private static <T extends @Nullable Object> List<Outcome<T>> collect(
      BlockingQueue<Outcome<T>> ended, List<Thread> threads, Duration limit) {
    List<Outcome<T>> outcomes = new ArrayList<>();
    long start = System.nanoTime();
    long allowed = TimeUnit.NANOSECONDS.convert(limit);
    try {
      while (outcomes.size() < threads.size()) {
        Outcome<T> next = ended.poll(allowed - (System.nanoTime() - start), TimeUnit.NANOSECONDS);
        if (next == null) {
          break;
        }
        outcomes.add(next);
        if (next.failure != null) {
          allowed = Math.min(allowed, System.nanoTime() - start + WIND_DOWN.toNanos());
        }
      }
    } catch (InterruptedException e) {
      threads.forEach(Thread::interrupt);
      Thread.currentThread().interrupt();
      throw new DistributedException("Interrupted while waiting for the ranks", e);
    }
    return outcomes;
  }

  /** A rank's own exception says more than the reports of it that the other ranks throw. */
  private static <T extends @Nullable Object> void throwFirstCause(List<Outcome<T>> outcomes) {
    Outcome<T> chosen = null;
    for (Outcome<T> outcome : outcomes) {
      if (outcome.failure != null && (chosen == null || weight(outcome) > weight(chosen))) {
        chosen = outcome;
      }
    }
    if (chosen == null) {
      return;
    }
    if (chosen.failure instanceof RuntimeException unchecked) {
      throw unchecked;
    }
    if (chosen.failure instanceof Error error) {
      throw error;
    }
    throw new RankFailedException(
        chosen.rank, "Rank " + chosen.rank + " threw " + chosen.failure, chosen.failure);
  }

  private static <T extends @Nullable Object> int weight(Outcome<T> outcome) {
    if (outcome.failure instanceof RankFailedException report) {
      return report.rank() == outcome.rank ? 1 : 0;
    }
    return 2;
  }

  private static CollectiveTimeoutException overdue(List<Thread> threads, Duration limit) {
    StringBuilder report = new StringBuilder("The ranks did not end within " + limit + ".");
    for (Thread thread : threads) {
      if (thread.isAlive()) {
        report.append('\n').append(thread.getName());
        for (StackTraceElement frame : thread.getStackTrace()) {
          report.append("\n\tat ").append(frame);
        }
      }
    }
    threads.forEach(Thread::interrupt);
    return new CollectiveTimeoutException(report.toString());
  }
}
