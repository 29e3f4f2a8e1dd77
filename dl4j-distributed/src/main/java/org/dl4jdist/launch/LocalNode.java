package org.dl4jdist.launch;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** The ranks on this machine. */
final class LocalNode implements Ranks {
  private final Job job;
  private final Terminal terminal;
  private final Path scratch;
  private final RankCommand command;
  private final boolean throughMpirun;

  LocalNode(Job job, Settings settings, Terminal terminal)
      throws IOException, InterruptedException {
    this.job = job;
    this.terminal = terminal;
    throughMpirun = settings.get(Variable.BACKEND).equals("mpi") && job.node().worldSize() > 1;
    if (throughMpirun) {
      checkMpirun();
    }
    String logs = job.options().logDirectory();
    if (logs != null && !Files.isDirectory(Path.of(logs))) {
      try {
        Files.createDirectories(Path.of(logs));
      } catch (IOException e) {
        throw new IllegalArgumentException("cannot make the log directory " + logs + ": " + e, e);
      }
    }
    scratch = Files.createTempDirectory("dl4j-dist-");
    try {
      command = new RankCommand(job, settings, scratch);
    } catch (IOException | InterruptedException | RuntimeException e) {
      delete(scratch);
      throw e;
    }
  }

  @Override
  public void start(Supervisor supervisor, int attempt) throws IOException, InterruptedException {
    Job now = withMeetingPlace(attempt).with("TORCHELASTIC_RESTART_COUNT", attempt);
    if (throughMpirun) {
      Path report = scratch.resolve("failure-" + attempt);
      ProcessBuilder mpirun = command.ofMpirun(now, report);
      supervisor.start(() -> new RankProcess("mpirun", 0, mpirun, report, job.options(), terminal));
      return;
    }
    for (int local = 0; local < job.node().ranks(); local++) {
      int rank = job.node().firstRank() + local;
      Path report = scratch.resolve("failure-" + attempt + "-" + rank);
      ProcessBuilder process = command.of(now, local, report);
      supervisor.start(
          () -> new RankProcess("Rank " + rank, rank, process, report, job.options(), terminal));
    }
  }

  private void checkMpirun() {
    if (!job.node().hasAllRanks() || job.options().debugRank() >= 0) {
      throw new IllegalArgumentException(
          "for several nodes or a debugger with the mpi backend, use mpirun: see docs/backends.md");
    }
    if (Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
        .noneMatch(directory -> new File(directory, "mpirun").canExecute())) {
      throw new IllegalArgumentException(
          "the mpi backend needs mpirun on the PATH; install Open MPI or MPICH");
    }
  }

  private Job withMeetingPlace(int attempt) {
    Node node = job.node();
    if (node.masterPort() != 0) {
      if (node.firstRank() == 0) {
        freePort(node.masterPort());
      }
      return job;
    }
    Job placed =
        job.on(new Node(0, 1, 0, node.ranks(), node.ranks(), node.masterAddress(), freePort(0)));
    // Another program may take a free port before rank 0 does, so these ranks meet through a file.
    return job.variable(Variable.RENDEZVOUS_FILE.name()).isEmpty()
        ? placed.with(Variable.RENDEZVOUS_FILE.name(), scratch.resolve("rendezvous-" + attempt))
        : placed;
  }

  private static int freePort(int port) {
    try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "cannot listen on port %d: %s. Give another --master-port."
              .formatted(port, e.getMessage()),
          e);
    }
  }

  @Override
  public void close() throws IOException {
    delete(scratch);
  }

  private static void delete(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(file);
      }
    }
  }
}
