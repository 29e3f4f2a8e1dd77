package org.dl4jdist.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.control.RunningJob;
import org.dl4jdist.collectives.control.Survey;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("moves the temporary directory, so that it sees no job but its own")
class StatusTest {
  private static Map<String, String> facts(long seconds, long samples, long waitedMillis) {
    return Map.of(
        Survey.CLOCK_NANOS, "" + seconds * 1_000_000_000,
        Survey.SAMPLES, "" + samples,
        Survey.WAITED_NANOS, "" + waitedMillis * 1_000_000,
        Survey.STEP, "7",
        Survey.HOST, "node\033[2J",
        Survey.MEMORY_BYTES, "" + (300 << 20));
  }

  private static final Survey START =
      new Survey(Map.of(0, facts(10, 0, 0), 1, facts(50, 0, 0), 2, facts(0, 0, 0)), List.of());

  @Test
  void theRankThatNeverWaitsIsTheStraggler() {
    var now = Map.of(0, facts(12, 200, 1000), 1, facts(52, 200, 100), 2, facts(2, 100, 1200));
    assertThat(new StatusTable(START, new Survey(now, List.of())).render())
        .contains("3 ranks, 250 samples/s", "Straggler: rank 1, which waits 5%")
        .containsPattern("0 +node\\?\\[2J +7 +100 +300 MiB +50%");
  }

  @Test
  void evenRanksHaveNoStragglerAndASilentRankIsOne() {
    var even = Map.of(0, facts(12, 200, 100), 1, facts(52, 200, 150));
    assertThat(new StatusTable(START, new Survey(even, List.of())).render())
        .contains("Straggler: none");
    assertThat(new StatusTable(START, new Survey(even, List.of(2))).render())
        .contains("(does not answer)", "Straggler: rank 2");
  }

  @Test
  void aRankStuckInOneCallWaitsAllTheTime() {
    var stuck = Map.of(Survey.CALL, "barrier");
    var before = new Survey(Map.of(0, stuck, 1, facts(0, 0, 0)), List.of());
    var now = new Survey(Map.of(0, stuck, 1, facts(2, 0, 0)), List.of());
    assertThat(new StatusTable(before, now).render())
        .contains("100%  barrier", "Straggler: rank 1");
  }

  @Test
  void aRunningJobIsFoundAndShown(@TempDir Path directory) {
    String usual = System.setProperty("java.io.tmpdir", directory.toString());
    try {
      assertThat(status()).contains("no job of yours");
      var job = Settings.builder().size(2).set("LOCAL_WORLD_SIZE", 2).token("secret");
      job.rendezvousFile(directory.resolve("meet"));
      List<String> seen =
          ThreadRanks.call(
              IntStream.range(0, 2).mapToObj(rank -> job.rank(rank).build()).toList(),
              Duration.ofMinutes(3),
              world -> {
                world.publish(Survey.STEP, () -> 4711);
                world.run(Call.barrier());
                String text = world.rank() == 1 ? status() + RunningJob.onThisMachine().size() : "";
                world.run(Call.barrier());
                return text;
              });
      assertThat(seen.get(1))
          .contains("2 ranks", "4711", "MiB", "Rank 0:", "StatusTest")
          .endsWith("1");
    } finally {
      System.setProperty("java.io.tmpdir", usual);
    }
  }

  private static String status() {
    var text = new StringWriter();
    var out = new PrintWriter(text, true);
    Main.commandLine().setOut(out).setErr(out).execute("status", "--stacks", "--delay", "0.05");
    return text.toString();
  }
}
