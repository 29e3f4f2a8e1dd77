package org.dl4jdist.faults;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.rendezvous.Polling;
import org.dl4jdist.faults.Scenario.Fault;
import org.dl4jdist.faults.Scenario.Phase;
import org.dl4jdist.group.ProcessGroup;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Kills, freezes and cuts off rank 0 and another rank, in each phase of a job. The survivors are
 * threads of this JVM. It needs root and a network namespace of its own: see .ci/parts/faults.
 */
@Tag("faults")
class FaultMatrixTest implements Scenario.Cues {
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  private record Survivor(Scenario scenario, int rank, CompletableFuture<Throwable> thrown) {}

  private final CompletableFuture<Void> go = new CompletableFuture<>();
  private final CountDownLatch ready = new CountDownLatch(14);
  private final List<Survivor> survivors = new ArrayList<>();
  private Process victims;
  @TempDir Path directory;

  @AfterEach
  void endVictims() throws InterruptedException {
    if (victims != null) {
      assertThat(victims.destroyForcibly().waitFor(PATIENCE.toSeconds(), SECONDS)).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource
  void everySurvivorNamesTheVictim(Fault fault) throws Exception {
    assertThat(NetworkInterface.networkInterfaces().map(NetworkInterface::getName))
        .as("this test changes the network, so it must have its own")
        .isSubsetOf("lo", "near");
    List<Scenario> scenarios = Scenario.all(fault, directory);
    startVictims(fault);
    for (Scenario scenario : scenarios) {
      survive(scenario, 1 - scenario.victim(), fault);
      if (scenario.phase() != Phase.START_UP) {
        survive(scenario, 2, fault);
      }
    }
    awaitLines(output(), "ready", 8);
    assertThat(ready.await(PATIENCE.toSeconds(), SECONDS)).isTrue();
    go.complete(null);
    cueVictims();
    awaitLines(output(), "inside", 6);
    for (Scenario scenario : scenarios.subList(0, 2)) {
      awaitLines(scenario.log(), "has arrived", 2);
    }

    long start = System.nanoTime();
    strike(fault);
    if (fault != Fault.KILL) {
      // The last rank of a start-up comes after the fault, and is not the one to blame.
      scenarios.subList(0, 2).forEach(scenario -> survive(scenario, 2, fault));
    }
    for (Survivor survivor : survivors) {
      assertNamesTheVictim(survivor);
    }
    System.out.printf(
        "%s: all survivors had thrown after %.1f s%n", fault, (System.nanoTime() - start) / 1e9);

    for (Scenario scenario : scenarios.subList(6, 8)) {
      try (ProcessGroup alone = ProcessGroup.init();
          var model = DistributedModel.wrap(Scenario.network(), alone)) {
        assertThat(catchThrowable(() -> model.loadCheckpoint(scenario.directory())))
            .as("the last whole checkpoint still opens")
            .isNull();
      }
    }
  }

  private static void assertNamesTheVictim(Survivor survivor) throws Exception {
    Throwable thrown = survivor.thrown().get(PATIENCE.toSeconds(), SECONDS);
    int victim = survivor.scenario().victim();
    String what = "%s: rank %s threw %s".formatted(survivor.scenario(), survivor.rank(), thrown);
    if (thrown instanceof RankFailedException failed) {
      assertThat(failed.rank()).as(what).isEqualTo(victim);
    } else {
      assertThat(thrown).as(what).isInstanceOf(CollectiveTimeoutException.class);
      assertThat(thrown.getMessage())
          .as(what)
          .containsPattern(
              "Missing: rank %1$s, which|ranks? [^:\n]*%1$s[^:\n]*: did not answer"
                  .formatted(victim));
    }
  }

  private void startVictims(Fault fault) throws Exception {
    List<String> command =
        new ArrayList<>(fault == Fault.PARTITION ? List.of("unshare", "--net") : List.of());
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path")));
    command.addAll(List.of(Victims.class.getName(), fault.name(), directory.toString()));
    victims =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output().toFile())
            .start();
    Scenario.warmUp(directory.resolve("survivors"));
    awaitLines(output(), "warm", 1);
    if (fault == Fault.PARTITION) {
      shell(
          """
          ip link add near type veth peer name far netns %1$s
          ip address add %2$s1/24 dev near
          ip link set near up
          nsenter -t %1$s -n sh -ec 'ip address add %2$s2/24 dev far; ip link set far up; ip link set lo up'
          """
              .formatted(victims.pid(), Scenario.NETWORK));
    }
    cueVictims();
  }

  private void strike(Fault fault) throws Exception {
    shell(
        switch (fault) {
          case KILL -> "kill -KILL " + victims.pid();
          case FREEZE -> "kill -STOP " + victims.pid();
          case PARTITION -> "nsenter -t " + victims.pid() + " -n ip address flush dev far";
        });
  }

  private void survive(Scenario scenario, int rank, Fault fault) {
    var thrown = new CompletableFuture<Throwable>();
    var thread =
        new Thread(() -> thrown.complete(catchThrowable(() -> scenario.run(rank, fault, this))));
    thread.setDaemon(true);
    thread.start();
    survivors.add(new Survivor(scenario, rank, thrown));
  }

  private Path output() {
    return directory.resolve("victims.out");
  }

  private void cueVictims() throws IOException {
    victims.getOutputStream().write('\n');
    victims.getOutputStream().flush();
  }

  /**
   * Before the fault no rank may have ended, and one that has explains why the lines do not come.
   */
  private boolean hasLines(Path file, String ending, int count) throws IOException {
    assertThat(survivors)
        .filteredOn(it -> it.thrown().isDone())
        .extracting(it -> it.scenario() + ": " + it.thrown().join())
        .isEmpty();
    assertThat(victims.isAlive()).as(text(output())).isTrue();
    return text(file).lines().filter(line -> line.endsWith(ending)).count() >= count;
  }

  private void awaitLines(Path file, String ending, int count) throws IOException {
    Optional<Boolean> seen =
        Polling.until(
            PATIENCE, () -> Optional.of(hasLines(file, ending, count)).filter(enough -> enough));
    assertThat(seen).as("%s times '%s' in:%n%s", count, ending, text(file)).isPresent();
  }

  private static String text(Path file) throws IOException {
    return Files.exists(file) ? Files.readString(file) : "";
  }

  private static void shell(String script) throws Exception {
    Process shell = new ProcessBuilder("sh", "-ec", script).inheritIO().start();
    assertThat(shell.onExit().get(PATIENCE.toSeconds(), SECONDS).exitValue()).as(script).isZero();
  }

  @Override
  public void ready() {
    ready.countDown();
    go.join();
  }

  @Override
  public void inside() {}

  @Override
  public void repeating() {}
}
