package org.dl4jdist.collectives.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.collectives.control.Job.assertTalks;
import static org.dl4jdist.collectives.control.Job.await;
import static org.dl4jdist.collectives.control.Job.failureOf;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.rendezvous.Polling;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One rank of three is a process of its own, and the test does things to it. */
class ProcessFaultsTest {
  /** Far longer than a test may wait, so nothing here is found by a timeout. */
  private static final Duration NEVER = Duration.ofHours(1);

  private Process victim;

  /** Joins, and ends its JVM without closing when its input ends. */
  static final class Rank {
    public static void main(String[] args) throws IOException {
      Control control = Control.join(Settings.fromEnvironment(), Map.of());
      control.beforeExit(() -> control.farewell(() -> new byte[] {9}));
      System.out.println("joined");
      System.exit(System.in.read() < 0 ? 0 : 1);
    }
  }

  private Job startAround(int rank, Duration timeout) throws Exception {
    Map<String, String> environment = new HashMap<>();
    environment.put("WORLD_SIZE", "3");
    environment.put("MASTER_ADDR", "localhost");
    environment.put("MASTER_PORT", "" + Job.freePort());
    environment.put("DL4J_DIST_TOKEN", "" + System.nanoTime());
    environment.put("DL4J_DIST_JOIN_TIMEOUT", "120");
    var java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    var command =
        List.of(
            java,
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path"),
            Rank.class.getName());
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(environment);
    builder.environment().put("RANK", "" + rank);
    victim = builder.start();
    var job = new Job();
    for (int other = 0; other < 3; other++) {
      if (other != rank) {
        job.start(Settings.builder().environment(environment).timeout(timeout).rank(other).build());
      }
    }
    assertThat(victim.inputReader().lines().anyMatch("joined"::equals)).isTrue();
    return job;
  }

  @AfterEach
  void endVictim() throws InterruptedException {
    assertThat(victim.destroyForcibly().waitFor(60, TimeUnit.SECONDS)).isTrue();
  }

  private void signal(String name) throws Exception {
    assumeFalse(System.getProperty("os.name").startsWith("Windows"), "needs POSIX signals");
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + victim.pid()).start();
    assertThat(await(kill.onExit()).exitValue()).isZero();
  }

  /** A signal has been sent when kill returns, but some threads may not have had it. */
  private void awaitStopped() throws IOException {
    assertThat(Polling.until(Job.PATIENCE, () -> Optional.of(isStopped()).filter(yes -> yes)))
        .isPresent();
  }

  /** Only Linux stops a process thread by thread, and only it has these files. */
  private boolean isStopped() {
    File[] threads = new File("/proc/" + victim.pid() + "/task").listFiles();
    try {
      for (File thread : threads == null ? new File[0] : threads) {
        if (!Files.readString(thread.toPath().resolve("status")).contains("State:\tT")) {
          return false;
        }
      }
      return true;
    } catch (IOException threadEnded) {
      return false;
    }
  }

  private void assertBothBlame(Job job, int rank, String words) throws Exception {
    for (int i = 0; i < 2; i++) {
      assertThat(failureOf(job.get(i)))
          .isInstanceOfSatisfying(
              RankFailedException.class, e -> assertThat(e.rank()).isEqualTo(rank))
          .hasMessageContainingAll("rank " + rank, "pid " + victim.pid(), words);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void aKilledRankIsNamedWithoutATimeout(int rank) throws Exception {
    try (Job job = startAround(rank, NEVER)) {
      victim.destroyForcibly();
      assertBothBlame(job, rank, "died");
    }
  }

  @Test
  void rankZeroMayExitWithoutClosingWhileTheOthersGoOn() throws Exception {
    try (Job job = startAround(0, NEVER)) {
      var departure = new CompletableFuture<Departure>();
      job.get(1).onDeparture(departure::complete);
      victim.getOutputStream().close();
      assertThat(await(victim.onExit()).exitValue()).isZero();
      assertThat(await(departure).farewell()).containsExactly(9);
      assertTalks(job.get(0), job.get(1));

      job.get(1).abort(await(departure).toException());
      assertBothBlame(job, 0, "exited");
    }
  }

  @Test
  void aFrozenRankZeroIsNamedAfterTheTimeout() throws Exception {
    try (Job job = startAround(0, Duration.ofSeconds(1))) {
      signal("STOP");
      assertBothBlame(job, 0, "no heartbeat");
      victim.destroyForcibly();
    }
  }

  @Test
  void aPausedRankIsSilentButNotDead() throws Exception {
    try (Job job = startAround(2, NEVER)) {
      signal("STOP");
      awaitStopped();
      assertThat(await(job.get(0).survey(Duration.ofSeconds(1))).silent()).contains(2);
      signal("CONT");
      Survey survey = await(job.get(1).survey(Job.PATIENCE));
      assertThat(survey.silent()).isEmpty();
      assertThat(survey.fact(2, Survey.STACK).orElseThrow())
          .contains("ProcessFaultsTest$Rank.main");
      assertTalks(job.get(0), job.get(1));
    }
  }
}
