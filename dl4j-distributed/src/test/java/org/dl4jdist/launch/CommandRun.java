package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.cli.Main;

/** The command line as a real process, on the tests' class path. */
public final class CommandRun implements AutoCloseable {
  private static final long LIMIT_SECONDS = 240;

  /** How a command ended. */
  public record Result(int status, String out, String err) {}

  private final Process process;
  private final Path out;
  private final Path err;

  /** Starts a command in a folder, where its output and its temporary files go too. */
  public CommandRun(Path folder, String... arguments) throws IOException {
    out = Files.createTempFile(folder, "out", ".txt");
    err = Files.createTempFile(folder, "err", ".txt");
    List<String> command =
        new ArrayList<>(List.of(RankCommand.JAVA, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of("-Djava.io.tmpdir=" + folder, "-cp", RankCommand.OWN_CLASS_PATH));
    command.add(Main.class.getName());
    command.addAll(List.of(arguments));
    process =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
  }

  /** Runs a command to its end. */
  public static Result run(Path folder, String... arguments) throws Exception {
    try (var command = new CommandRun(folder, arguments)) {
      return command.await();
    }
  }

  public Result await() throws Exception {
    assertThat(process.waitFor(LIMIT_SECONDS, TimeUnit.SECONDS)).as("the command ended").isTrue();
    return new Result(process.exitValue(), Files.readString(out), Files.readString(err));
  }

  ProcessHandle handle() {
    return process.toHandle();
  }

  /** Returns the process ids of lingering {@link Probe}s, once all have started. */
  static List<Long> awaitProbes(Path folder, int ranks) throws Exception {
    List<Long> pids = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      Path file = folder.resolve("pid-" + rank);
      eventually("rank " + rank + " started", () -> Files.exists(file));
      pids.add(Long.parseLong(Files.readString(file)));
    }
    return pids;
  }

  /** An orphan stays a zombie where nothing reaps it, and a zombie has no command. */
  static void awaitGone(List<Long> pids) throws Exception {
    for (long pid : pids) {
      eventually(
          "process " + pid + " ended",
          () -> ProcessHandle.of(pid).flatMap(rank -> rank.info().command()).isEmpty());
    }
  }

  private static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long start = System.nanoTime();
    while (!condition.call()) {
      assertThat(System.nanoTime() - start).as(what).isLessThan(LIMIT_SECONDS * 1_000_000_000);
      Thread.sleep(20);
    }
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }
}
