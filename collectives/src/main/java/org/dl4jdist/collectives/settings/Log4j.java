package org.dl4jdist.collectives.settings;

import java.util.ServiceLoader;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;
import org.apache.logging.log4j.spi.Provider;

/** The application's Log4j, started when the first line is offered to it. */
final class Log4j {
  private static final long START_SECONDS = 60;

  /** Whether Log4j has a provider, and has started. */
  private static final CompletableFuture<Boolean> USABLE = new Starter().begin();

  private Log4j() {}

  /** Logs a line, and returns whether the application's configuration takes it. */
  static boolean offer(String logger, String level, String text) {
    if (!USABLE.join()) {
      return false;
    }
    Logger target = LogManager.getLogger(logger);
    Level mapped = Level.toLevel(level);
    target.log(mapped, "{}", text);
    return target.isEnabled(mapped);
  }

  /**
   * An interrupt while Log4j starts breaks it for the whole JVM, and the threads that log are
   * interrupted when a job fails. So it starts on a thread that nothing else knows.
   */
  private static final class Starter {
    CompletableFuture<Boolean> begin() {
      return CompletableFuture.supplyAsync(Starter::start, Starter::runOnOwnThread)
          .exceptionally(failure -> false)
          .completeOnTimeout(false, START_SECONDS, TimeUnit.SECONDS);
    }

    private static void runOnOwnThread(Runnable task) {
      Thread thread = new Thread(task, "dl4j-dist-log-start");
      thread.setDaemon(true);
      thread.start();
    }

    private static boolean start() {
      // With no provider, the first use of LogManager prints a complaint of its own.
      return ServiceLoader.load(Provider.class).stream().findAny().isPresent()
          && LogManager.getRootLogger() != null;
    }
  }
}
