package org.dl4jdist.launch;

import java.io.IOException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.launch.HostFile.Host;

/**
 * Runs a job to its end, starting it again after failures. If this JVM is told to exit meanwhile,
 * the ranks get SIGTERM and their grace time first; if the calling thread is interrupted, they are
 * killed. A launcher runs one job.
 */
public final class Launcher {
  private static final int SECRET_BYTES = 32;

  /** On top of the ranks' grace time, for their JVMs to exit. */
  private static final Duration EXIT_TIME = Duration.ofSeconds(2);

  private final Terminal terminal;
  private final int maxRestarts;

  /** Completed, with the time that ranks get, when this JVM is told to exit. */
  private final CompletableFuture<Duration> shutdown = new CompletableFuture<>();

  private final CountDownLatch finished = new CountDownLatch(1);

  /** Creates a launcher that starts its job at most {@code maxRestarts + 1} times. */
  public Launcher(Terminal terminal, int maxRestarts) {
    this.terminal = terminal;
    this.maxRestarts = maxRestarts;
  }

  /**
   * Runs this machine's ranks. On other nodes, other launchers run theirs.
   *
   * @return the first cause of the last attempt's failure, if it failed
   * @throws IllegalArgumentException if the job cannot start; the message says why
   */
  public Optional<Failure> run(Job job) throws IOException, InterruptedException {
    boolean alone = job.node().hasAllRanks();
    Job whole = alone ? withSecret(job) : job;
    Settings settings = settings(whole);
    // Until the other launchers have ended their ranks, a new rank might join the old job.
    Duration pause = alone ? Duration.ZERO : Supervisor.WIND_DOWN.multipliedBy(2);
    return run(new LocalNode(whole, settings, terminal), grace(settings), pause);
  }

  /**
   * Runs all ranks of a job, on the given hosts, as {@link #run(Job)} does here.
   *
   * @param ssh the command that reaches a host, such as {@code ssh -p 2222}
   */
  public Optional<Failure> run(Job job, List<Host> hosts, List<String> ssh)
      throws IOException, InterruptedException {
    Ranks ranks = new RemoteNodes(withSecret(job), hosts, ssh, terminal);
    return run(ranks, grace(settings(job)).plus(EXIT_TIME), Duration.ZERO);
  }

  private Optional<Failure> run(Ranks ranks, Duration grace, Duration pause)
      throws IOException, InterruptedException {
    Thread hook = new Thread(() -> onShutdown(grace), "dl4j-dist-shutdown");
    try (ranks) {
      Runtime.getRuntime().addShutdownHook(hook);
      for (int attempt = 0; ; attempt++) {
        Optional<Failure> failure = attempt(ranks, attempt);
        if (failure.isEmpty()) {
          return failure;
        }
        terminal.say(failure.get().report());
        if (attempt >= maxRestarts
            || shutdown.isDone()
            || failure.get().kind() == Failure.Kind.BAD_INPUT) {
          return failure;
        }
        terminal.say("Starting again: restart %d of %d.".formatted(attempt + 1, maxRestarts));
        Thread.sleep(pause.toMillis());
      }
    } finally {
      finished.countDown();
      try {
        Runtime.getRuntime().removeShutdownHook(hook);
      } catch (IllegalStateException exiting) {
        // The hook is running, and now returns.
      }
    }
  }

  private Optional<Failure> attempt(Ranks ranks, int attempt)
      throws IOException, InterruptedException {
    try (var supervisor = new Supervisor()) {
      var unused = shutdown.thenAccept(supervisor::stop);
      ranks.start(supervisor, attempt);
      return supervisor.await();
    }
  }

  private void onShutdown(Duration grace) {
    shutdown.complete(grace);
    try {
      if (!finished.await(grace.plusMinutes(1).toMillis(), TimeUnit.MILLISECONDS)) {
        terminal.say("Some ranks could not be killed.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Reads what the node's first rank will, so that a bad value is refused once, and early. */
  static Settings settings(Job job) {
    Map<String, String> environment = new HashMap<>(System.getenv());
    environment.putAll(job.environment());
    RankCommand.place(environment, job.node(), 0);
    return Settings.from(environment);
  }

  static Duration grace(Settings settings) {
    return settings.get(Variable.GRACE).plus(EXIT_TIME);
  }

  private static Job withSecret(Job job) {
    if (!job.variable(Variable.TOKEN.name()).isBlank()) {
      return job;
    }
    byte[] secret = new byte[SECRET_BYTES];
    new SecureRandom().nextBytes(secret);
    return job.with(Variable.TOKEN.name(), HexFormat.of().formatHex(secret));
  }
}
