package org.dl4jdist.launch;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** One rank's JVM and its output; or, standing in for rank 0, an mpirun with all ranks. */
final class RankProcess implements Child {
  private static final int KILLED = 128 + 9;

  private final String name;
  private final int rank;
  private final Path report;
  private final PrintStream log;
  private final Process process;
  private final List<Pump> pumps;
  private boolean asked;

  /** Starts the rank, which writes to {@code report} if it throws. */
  RankProcess(
      String name,
      int rank,
      ProcessBuilder command,
      Path report,
      Job.Options options,
      Terminal terminal)
      throws IOException {
    this.name = name;
    this.rank = rank;
    this.report = report;
    String logs = options.logDirectory();
    log =
        new PrintStream(
            logs == null
                ? OutputStream.nullOutputStream()
                : new FileOutputStream(Path.of(logs, "rank-" + rank + ".log").toFile(), true),
            true,
            StandardCharsets.UTF_8);
    if (rank == 0 && terminal.inherited()) {
      command.redirectInput(Redirect.INHERIT);
      if (logs == null) {
        command.inheritIO();
      }
    }
    process = command.start();
    process.getOutputStream().close();
    boolean shown = rank == 0 || (!options.quiet() && logs == null);
    pumps =
        List.of(
            new Pump(process.getInputStream(), sink(terminal.out(), shown)),
            new Pump(process.getErrorStream(), sink(terminal.err(), shown)));
  }

  private Consumer<byte[]> sink(PrintStream screen, boolean shown) {
    Consumer<byte[]> file = Pump.to(log, "");
    return shown ? file.andThen(Pump.to(screen, rank == 0 ? "" : "[rank " + rank + "] ")) : file;
  }

  @Override
  public Process process() {
    return process;
  }

  @Override
  public void terminate() {
    asked = true;
    process.toHandle().destroy();
  }

  @Override
  public Optional<Failure> finish() throws InterruptedException {
    for (Pump pump : pumps) {
      pump.drain();
    }
    Optional<Failure> failure = process.exitValue() == 0 ? Optional.empty() : failure();
    failure.ifPresent(cause -> log.println(cause.report()));
    log.close();
    return failure;
  }

  private Optional<Failure> failure() {
    try {
      return Optional.of(Failure.decode(Files.readString(report)));
    } catch (IOException | IllegalArgumentException noReport) {
      int status = process.exitValue();
      if (!asked) {
        return Optional.of(Failure.ofStatus(name, status));
      }
      String late = name + " outlasted its time after SIGTERM (--grace), and was killed.";
      return status == KILLED
          ? Optional.of(new Failure(Failure.Kind.OVERDUE, status, late))
          : Optional.empty();
    }
  }
}
