package org.dl4jdist.launch;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Optional;
import org.dl4jdist.collectives.settings.Settings;

/**
 * Runs one attempt on one host for a launcher at the other end of ssh.
 *
 * <p>Its order comes on standard input, so that the job's secret is on no command line. A remote
 * command outlives a killed ssh client, so the end of that input kills the ranks.
 */
final class Agent {
  /** The line that forwards SIGTERM. */
  static final String TERMINATE = "terminate";

  /** Starts the line of standard error that carries a {@link Failure}. */
  static final String FAILURE_MARK = "\0dl4j-dist failure ";

  record Order(Job job, int attempt) {
    String encode() throws IOException {
      return new ObjectMapper().writeValueAsString(this);
    }
  }

  private Agent() {}

  public static void main(String[] args) throws InterruptedException {
    Optional<Failure> failure;
    try {
      failure = obey(new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)));
    } catch (IOException | IllegalArgumentException e) {
      failure = Optional.of(Failure.badInput(String.valueOf(e.getMessage())));
    }
    if (failure.isPresent()) {
      String line = FAILURE_MARK + failure.get().encode() + "\n";
      System.err.writeBytes(line.getBytes(StandardCharsets.UTF_8));
      System.err.flush();
    }
    System.exit(failure.isPresent() ? 1 : 0);
  }

  private static Optional<Failure> obey(BufferedReader launcher)
      throws IOException, InterruptedException {
    Order order = new ObjectMapper().readValue(launcher.readLine(), Order.class);
    Settings settings = Launcher.settings(order.job());
    var terminal = new Terminal(System.out, System.err, false);
    try (var ranks = new LocalNode(order.job(), settings, terminal);
        var supervisor = new Supervisor()) {
      Thread listener = new Thread(() -> listen(launcher, supervisor, Launcher.grace(settings)));
      listener.setDaemon(true);
      listener.start();
      ranks.start(supervisor, order.attempt());
      return supervisor.await();
    }
  }

  private static void listen(BufferedReader launcher, Supervisor supervisor, Duration grace) {
    try {
      while (TERMINATE.equals(launcher.readLine())) {
        supervisor.stop(grace);
      }
    } catch (IOException e) {
      // The launcher is gone, as at the end of the input.
    }
    supervisor.stop(Duration.ZERO);
    supervisor.close();
  }
}
