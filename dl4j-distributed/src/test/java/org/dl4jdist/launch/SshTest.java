package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.dl4jdist.launch.CommandRun.Result;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Jobs through a real sshd, which .ci/parts/ssh starts on 127.0.0.1 and 127.0.0.2. */
@Tag("ssh")
class SshTest {
  private static final String PROBE = Probe.class.getName();
  private static final String HOSTS = "127.0.0.1 slots=2\n127.0.0.2:1\n";

  @TempDir private Path folder;

  private CommandRun start(String hosts, String... arguments) throws IOException {
    Path work = Files.createDirectories(folder.resolve("it's here"));
    Files.writeString(work.resolve("hosts"), hosts);
    String ssh = "--ssh=ssh -F " + System.getProperty("ssh.config");
    return new CommandRun(
        work,
        Stream.concat(Stream.of("run", "--hostfile=hosts", ssh), Stream.of(arguments))
            .toArray(String[]::new));
  }

  @Test
  void aFailureOnOneHostIsShownOnceAndAllHostsRestart() throws Exception {
    try (var run = start(HOSTS, "--max-restarts=1", PROBE, "throw")) {
      Result result = run.await();

      assertThat(result.status()).as(result.err()).isZero();
      assertThat(result.err())
          .containsOnlyOnce("On 127.0.0.2: Rank 2 threw java.lang.IllegalStateException: the first")
          .doesNotContain("RankFailedException");
      assertThat(result.out().lines())
          .containsExactlyInAnyOrder(
              "sum 6 in attempt 1", "[rank 1] sum 6 in attempt 1", "[rank 2] sum 6 in attempt 1");
    }
  }

  @Test
  void sigtermReachesRemoteRanksAndTheSecretIsOnNoCommandLine() throws Exception {
    try (var run = start(HOSTS, "--grace=200", PROBE, "linger", folder.toString())) {
      List<Long> ranks = CommandRun.awaitProbes(folder, 3);
      String secret =
          Files.readString(Path.of("/proc/" + ranks.get(2) + "/environ"))
              .replaceFirst("(?s).*DL4J_DIST_TOKEN=(\\w+).*", "$1");
      assertThat(secret).hasSize(64);
      ProcessHandle rank = ProcessHandle.of(ranks.get(2)).orElseThrow();
      for (ProcessHandle process :
          Stream.concat(run.handle().children(), Stream.of(rank, rank.parent().orElseThrow()))
              .toList()) {
        assertThat(Path.of("/proc/" + process.pid() + "/cmdline")).content().doesNotContain(secret);
      }

      run.handle().destroy();

      assertThat(run.await().status()).isEqualTo(143);
      assertThat(List.of("saved-0", "saved-1", "saved-2"))
          .allSatisfy(name -> assertThat(folder.resolve(name)).exists());
      CommandRun.awaitGone(ranks);
    }
  }

  @Test
  void remoteRanksDieWithAKilledLauncher() throws Exception {
    try (var run = start(HOSTS, PROBE, "linger", folder.toString(), "stubborn")) {
      List<Long> ranks = CommandRun.awaitProbes(folder, 3);

      run.handle().destroyForcibly();

      CommandRun.awaitGone(ranks);
    }
  }

  @Test
  void aHostThatCannotBeReachedIsNamed() throws Exception {
    try (var run = start("127.0.0.3\n", PROBE, "sum")) {
      Result result = run.await();

      assertThat(result.status()).isEqualTo(255);
      assertThat(result.err()).contains("ssh could not reach 127.0.0.3");
    }
  }
}
