package org.dl4jdist.cli;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.launch.Failure;
import org.dl4jdist.launch.HostFile.Host;
import org.dl4jdist.launch.Job;
import org.dl4jdist.launch.Launcher;
import org.dl4jdist.launch.Node;
import org.dl4jdist.launch.Program;
import org.dl4jdist.launch.Terminal;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags of every command that starts ranks, and the start itself. */
final class LaunchOptions {
  /** A timeout, in seconds, that no pause at a breakpoint reaches. */
  private static final String WEEK = "604800";

  @Mixin NodeOptions nodes = new NodeOptions();

  @Option(
      names = {"--cp", "-cp", "--class-path"},
      paramLabel = "PATH",
      description = "Your classes and jars. They go ahead of the bundled ones.")
  private List<String> classPath = List.of();

  @Option(names = "--jvm", paramLabel = "FLAG", description = "A flag for each JVM: --jvm=-Xmx4g.")
  List<String> jvmFlags = List.of();

  @Option(
      names = {"-x", "--env"},
      paramLabel = "NAME[=VALUE]",
      description = "A variable for each rank, on every host.")
  List<String> variables = List.of();

  @Option(names = "--backend", paramLabel = "NAME", description = "engine, mpi or nccl.")
  private @Nullable String backend;

  @Option(
      names = {"--max-restarts", "--max_restarts"},
      paramLabel = "N",
      description = "How often to start the job again after a failure (default: 0).")
  private int maxRestarts;

  @Option(
      names = "--grace",
      paramLabel = "SECONDS",
      description = "The ranks' time to save after SIGTERM (default: 25).")
  private @Nullable String grace;

  @Option(
      names = {"-q", "--quiet"},
      description = "Show only rank 0's output.")
  private boolean quiet;

  @Option(
      names = {"--log-dir", "--log_dir"},
      paramLabel = "DIR",
      description = "Add each rank's output to DIR/rank-N.log, and show only rank 0's.")
  private @Nullable String logDirectory;

  @Option(names = "--no-bind", description = "Do not bind ranks to their GPUs' NUMA nodes.")
  private boolean unbound;

  @Option(
      names = "--debug-rank",
      paramLabel = "R",
      description = "Rank R waits for a debugger on loopback, and timeouts are off.")
  private @Nullable Integer debugRank;

  @Option(names = "--debug-port", paramLabel = "PORT", description = "Its port (default: 5005).")
  private int debugPort = 5005;

  /** Runs a class or a source file on every rank, and returns the exit status. */
  int launch(String main, List<String> arguments) throws IOException, InterruptedException {
    if (maxRestarts < 0) {
      throw new IllegalArgumentException("--max-restarts cannot be negative");
    }
    List<Host> hosts = nodes.hosts();
    Node node = nodes.node(hosts);
    var job =
        new Job(
            new Program(main, arguments, classPath(), jvmFlags),
            node,
            environment(),
            new Job.Options(quiet, logDirectory, !unbound, debugRank(node), debugPort));
    var launcher = new Launcher(Terminal.ofProcess(), maxRestarts);
    Optional<Failure> failure =
        hosts.isEmpty() ? launcher.run(job) : launcher.run(job, hosts, nodes.ssh());
    return failure.map(Failure::status).orElse(0);
  }

  private List<String> classPath() {
    List<String> entries =
        classPath.stream()
            .flatMap(path -> Stream.of(path.split(File.pathSeparator)))
            .filter(entry -> !entry.isEmpty())
            .toList();
    for (String entry : entries) {
      if (!Files.exists(Path.of(entry.replaceFirst("\\*$", "")))) {
        System.err.println("dl4j-dist: Warning: --cp names " + entry + ", which does not exist.");
      }
    }
    return entries;
  }

  private int debugRank(Node node) {
    if (debugRank == null) {
      return -1;
    }
    if (debugRank < 0 || debugRank >= node.worldSize()) {
      throw new IllegalArgumentException(
          "--debug-rank goes from 0 to " + (node.worldSize() - 1) + ", not " + debugRank);
    }
    return debugRank;
  }

  private Map<String, String> environment() {
    Map<String, String> environment = new HashMap<>();
    for (String variable : variables) {
      String[] parts = variable.split("=", 2);
      String value = parts.length == 2 ? parts[1] : System.getenv(parts[0]);
      if (value == null || parts[0].isEmpty()) {
        throw new IllegalArgumentException("--env: no variable '" + parts[0] + "' is set here");
      }
      environment.put(parts[0], value);
    }
    if (backend != null) {
      environment.put(Variable.BACKEND.name(), Backend.named(backend).name());
    }
    if (grace != null) {
      environment.put(Variable.GRACE.name(), grace);
    }
    if (debugRank != null) {
      environment.put(Variable.TIMEOUT.name(), WEEK);
      environment.put(Variable.JOIN_TIMEOUT.name(), WEEK);
    }
    return environment;
  }
}
