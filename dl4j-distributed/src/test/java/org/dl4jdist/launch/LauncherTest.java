package org.dl4jdist.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.dl4jdist.launch.Failure.Kind;
import org.dl4jdist.launch.HostFile.Host;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The launcher in this JVM, with real processes as ranks. */
class LauncherTest {
  private static final List<String> LIGHT = List.of("-XX:TieredStopAtLevel=1");

  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  @TempDir private Path folder;

  private Launcher launcher(int restarts) {
    var terminal =
        new Terminal(new PrintStream(out, true, UTF_8), new PrintStream(err, true, UTF_8), false);
    return new Launcher(terminal, restarts);
  }

  private static Job job(Node node, String main, String... arguments) {
    var program = new Program(main, List.of(arguments), List.of(), LIGHT);
    return new Job(program, node, Map.of(), Job.Options.DEFAULT);
  }

  private static Job probes(int ranks, String... arguments) {
    return job(Node.alone(ranks), Probe.class.getName(), arguments);
  }

  @Test
  void aNodesRanksGetTorchrunsVariablesAndAPrefix() throws Exception {
    String[] arguments =
        "print RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE GROUP_RANK MASTER_ADDR MASTER_PORT"
            .split(" ");
    var node = new Node(1, 2, 3, 2, 5, "127.0.0.1", 1234);

    assertThat(launcher(0).run(job(node, Probe.class.getName(), arguments))).isEmpty();

    assertThat(out.toString(UTF_8).lines())
        .containsExactlyInAnyOrder(
            "[rank 3] [3, 5, 0, 2, 1, 127.0.0.1, 1234]",
            "[rank 4] [4, 5, 1, 2, 1, 127.0.0.1, 1234]");
    assertThat(err.toString(UTF_8).lines()).contains("[rank 4] no newline from 4");
  }

  @Test
  void withALogDirectoryOnlyRankZeroIsShownAndAllShareAFreshSecret() throws Exception {
    Path logs = folder.resolve("new/logs");
    Job plain = probes(2, "print", "DL4J_DIST_TOKEN");
    var options = new Job.Options(false, logs.toString(), true, -1, 0);

    assertThat(launcher(0).run(new Job(plain.program(), plain.node(), Map.of(), options)))
        .isEmpty();

    String secret = out.toString(UTF_8).strip();
    assertThat(secret).matches("\\[[0-9a-f]{64}]");
    assertThat(logs.resolve("rank-0.log")).content().contains(secret, "no newline from 0");
    assertThat(logs.resolve("rank-1.log")).content().contains(secret, "no newline from 1");
  }

  @Test
  void onlyTheFirstCauseIsShownAndARestartGetsPastIt() throws Exception {
    assertThat(launcher(1).run(probes(3, "throw"))).isEmpty();

    assertThat(err.toString(UTF_8))
        .contains("dl4j-dist: Rank 2 threw java.lang.IllegalStateException: the first cause")
        .contains("at org.dl4jdist.launch.Probe.main", "restart 1 of 1")
        .doesNotContain("RankFailedException", "RankMain");
    assertThat(out.toString(UTF_8).lines())
        .containsExactlyInAnyOrder(
            "sum 6 in attempt 1", "[rank 1] sum 6 in attempt 1", "[rank 2] sum 6 in attempt 1");
  }

  @Test
  void aKilledRankIsReportedAsLikelyOutOfMemory() throws Exception {
    Failure failure = launcher(0).run(probes(2, "die")).orElseThrow();

    assertThat(failure.status()).isEqualTo(137);
    assertThat(failure.report())
        .startsWith("Rank 1 was killed by SIGKILL")
        .contains("out of memory");
  }

  @Test
  void aRankThatLeavesEarlyIsNamedByAnother() throws Exception {
    Failure failure = launcher(0).run(probes(2, "leave")).orElseThrow();

    assertThat(failure.kind()).isEqualTo(Kind.ECHO);
    assertThat(failure.report()).containsPattern("RankFailedException: .*[Rr]ank 1");
  }

  @Test
  void ranksThatDoNotNoticeAFailureAreStopped() throws Exception {
    assertThat(launcher(0).run(probes(2, "exit-alone")))
        .contains(new Failure(Kind.EXITED, 3, "Rank 1 exited with status 3."));
  }

  @Test
  void aMissingClassIsSaidOnceAndNeverRestarted() throws Exception {
    Optional<Failure> failure = launcher(5).run(job(Node.alone(2), "com.example.Missing"));

    assertThat(failure.orElseThrow().status()).isEqualTo(2);
    assertThat(err.toString(UTF_8)).containsOnlyOnce("There is no class com.example.Missing");
  }

  @Test
  void aClassWithoutMainIsRefused() throws Exception {
    assertThat(launcher(0).run(job(Node.alone(1), "java.lang.String")).orElseThrow().report())
        .contains("has no public static void main");
  }

  @Test
  void aSourceFileRunsWithItsNeighboursAndAheadOfABundledClass() throws Exception {
    Path sources = Files.createDirectories(folder.resolve("org/dl4jdist/launch"));
    String head = "package org.dl4jdist.launch; ";
    Files.writeString(sources.resolve("Helper.java"), head + "class Helper { static int n = 7; }");
    Path main =
        Files.writeString(
            sources.resolve("Probe.java"),
            head
                + "class Probe { public static void main(String[] a) { System.exit(Helper.n); } }");

    assertThat(launcher(0).run(job(Node.alone(1), main.toString())).orElseThrow().status())
        .isEqualTo(7);
  }

  @Test
  void aCompileErrorNamesTheLine() throws Exception {
    Path file = Files.writeString(folder.resolve("Broken.java"), "class Broken {\n int x = y;\n}");

    assertThatIllegalArgumentException()
        .isThrownBy(() -> launcher(0).run(job(Node.alone(2), file.toString())))
        .withMessageContainingAll("does not compile", "Broken.java:2", "int x = y;");
  }

  @Test
  void aTakenPortIsRefusedBeforeAnyRankStarts() throws Exception {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      var node = new Node(0, 1, 0, 2, 2, null, taken.getLocalPort());

      assertThatIllegalArgumentException()
          .isThrownBy(() -> launcher(0).run(probes(2, "sum").on(node)))
          .withMessageContainingAll("port " + taken.getLocalPort(), "--master-port");
    }
  }

  @Test
  void anAgentCarriesArgumentsAndVariablesAsTheyAre() throws Exception {
    // A socket that is bound and does not listen keeps its port from all but those who name it.
    try (var reserved = new Socket()) {
      reserved.setReuseAddress(true);
      reserved.bind(null);
      Job job =
          probes(2, "print", "WORLD_SIZE", "NOTE", "it's $HOME; `x`\\")
              .with("NOTE", "\"a\" b")
              .on(new Node(0, 1, 0, 2, 2, null, reserved.getLocalPort()));

      assertThat(launcher(0).run(job, List.of(new Host("localhost", 2)), List.of())).isEmpty();
    }

    String line = "[2, \"a\" b, it's $HOME; `x`\\]";
    assertThat(out.toString(UTF_8).lines()).containsExactlyInAnyOrder(line, "[rank 1] " + line);
  }
}
