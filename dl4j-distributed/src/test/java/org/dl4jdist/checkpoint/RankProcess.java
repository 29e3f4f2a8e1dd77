package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.ProcessGroup;

/** One of two ranks as a real process, which trains {@link SmallRun} until it is ended. */
final class RankProcess implements AutoCloseable {
  private static final long LIMIT_SECONDS = 240;

  private final Process process;
  private final Path log;

  RankProcess(Path folder, int rank, int everySteps) throws IOException {
    log = folder.resolve("log-" + rank);
    var builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path"),
            RankProcess.class.getName(),
            folder.toString(),
            Integer.toString(rank),
            Integer.toString(everySteps));
    builder.environment().put("OMP_NUM_THREADS", "1");
    builder.environment().put("DL4J_DIST_GRACE", Long.toString(LIMIT_SECONDS));
    process = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  public static void main(String[] args) throws IOException {
    Path folder = Path.of(args[0]);
    var group = ProcessGroup.builder().rank(Integer.parseInt(args[1])).size(2);
    try (var world = group.rendezvousFile(folder.resolve("rendezvous")).build();
        var model =
            DistributedModel.wrap(SmallRun.network(1, 1), world, Strategy.parse("zero=3"))) {
      model.resumeOrStart(
          CheckpointPolicy.in(folder.resolve("run"))
              .everySteps(Integer.parseInt(args[2]))
              .keepLast(1));
      model.fit(SmallRun.batches(), 1);
      System.out.println("training");
      model.fit(SmallRun.batches(), 1_000_000);
    }
  }

  void awaitTraining() throws Exception {
    long start = System.nanoTime();
    while (!Files.readString(log).contains("training")) {
      assertThat(process.isAlive()).as(Files.readString(log)).isTrue();
      assertThat(System.nanoTime() - start).isLessThan(TimeUnit.SECONDS.toNanos(LIMIT_SECONDS));
      Thread.sleep(10);
    }
  }

  void terminate() {
    process.toHandle().destroy();
  }

  void kill() {
    process.destroyForcibly();
  }

  /** Waits for the end, and returns all that was printed. */
  String awaitFailure() throws Exception {
    assertThat(process.waitFor(LIMIT_SECONDS, TimeUnit.SECONDS)).as("the rank ended").isTrue();
    assertThat(process.exitValue()).isNotZero();
    return Files.readString(log);
  }

  @Override
  public void close() {
    kill();
  }
}
