package org.dl4jdist.cli;

import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.dl4jdist.collectives.control.RunningJob;
import org.dl4jdist.collectives.control.Survey;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.collectives.settings.Settings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "status",
    description = "Shows a running job like top: each rank's step, speed, memory and waiting.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class StatusCommand implements Callable<Integer> {
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final String CLEAR_SCREEN = "\033[H\033[2J";

  @Spec private CommandSpec spec;

  @Option(
      names = {"--master-addr", "--master_addr"},
      paramLabel = "HOST",
      description = "Rank 0's host, if it is not this one. DL4J_DIST_TOKEN must hold the secret.")
  private @Nullable String host;

  @Option(
      names = {"--master-port", "--master_port"},
      paramLabel = "PORT",
      description = "Rank 0's port, to choose among several jobs.")
  private @Nullable Integer port;

  @Option(
      names = {"-d", "--delay"},
      paramLabel = "SECONDS",
      description = "The time between two looks (default: ${DEFAULT-VALUE}).")
  private double delay = 2;

  @Option(names = "--once", description = "Prints one table and ends, as it does in a pipe.")
  private boolean once;

  @Option(names = "--stacks", description = "Prints each rank's stack too, and ends.")
  private boolean stacks;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (!(delay >= 0.01 && delay <= 3600)) {
      throw new IllegalArgumentException("--delay takes 0.01 to 3600 seconds, not " + delay);
    }
    RunningJob job = find();
    PrintWriter out = spec.commandLine().getOut();
    boolean live = !once && !stacks && Ansi.AUTO.enabled();
    Survey before = job.survey(PATIENCE);
    do {
      Thread.sleep(Math.round(delay * 1000));
      Survey now;
      try {
        now = job.survey(PATIENCE);
      } catch (IOException e) {
        out.println("The job has ended, or its rank 0 has stopped. " + e.getMessage());
        return 0;
      }
      var table = new StatusTable(before, now);
      out.print((live ? CLEAR_SCREEN : "") + "Job at " + job + ": " + table.render());
      out.print(stacks ? table.stacks() : "");
      out.flush();
      before = now;
    } while (live);
    return 0;
  }

  private RunningJob find() throws IOException {
    if (host != null) {
      var address = new InetSocketAddress(host, port == null ? Placement.DEFAULT_PORT : port);
      if (address.isUnresolved()) {
        throw new IllegalArgumentException("the host " + host + " is unknown");
      }
      return RunningJob.at(address, Settings.fromEnvironment());
    }
    List<RunningJob> jobs =
        RunningJob.onThisMachine().stream()
            .filter(job -> port == null || job.port() == port)
            .toList();
    if (jobs.isEmpty()) {
      throw new IOException(
          "no job of yours with several ranks has its rank 0 on this machine"
              + (port == null ? "" : " at port " + port)
              + "; for another machine, pass --master-addr");
    }
    if (jobs.size() > 1) {
      throw new IllegalArgumentException("choose one of " + jobs + " with --master-port");
    }
    return jobs.get(0);
  }
}
