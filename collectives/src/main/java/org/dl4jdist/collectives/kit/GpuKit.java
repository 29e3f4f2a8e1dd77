package org.dl4jdist.collectives.kit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.backend.nccl.NcclBackend;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.kit.Stages.Stage;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.topology.Topology;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the {@link Stages} within a time limit, and writes the report. */
@Command(name = "run", description = "Checks and measures the collectives on this machine's GPUs.")
public final class GpuKit implements Callable<Integer> {
  /** Leaves half a minute of the promised eight for failed ranks to wind down. */
  private static final Duration LIMIT = Duration.ofSeconds(440);

  /** One hung stage must not take the others' time. */
  private static final Duration STAGE_LIMIT = Duration.ofSeconds(90);

  @Option(names = "--quick", description = "Small sizes only, as under compute-sanitizer.")
  private boolean quick;

  @Option(
      names = "--only",
      paramLabel = "TEXT",
      description = "Just the stages whose names hold this. May be repeated.")
  private List<String> only = List.of("");

  @Option(names = "--report", paramLabel = "FILE", description = "Default: gpu-report.txt.")
  private Path reportFile = Path.of("gpu-report.txt");

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  boolean help;

  private final long start = System.nanoTime();
  private final StringBuilder report = new StringBuilder();

  private GpuKit() {}

  /** Exits with 1 if a stage failed, none ran, or there is no GPU. */
  public static void main(String[] args) {
    System.exit(new CommandLine(new GpuKit()).execute(args));
  }

  @Override
  public Integer call() throws IOException {
    int gpus;
    try {
      gpus = Cuda.deviceCount();
    } catch (CudaException e) {
      say(String.valueOf(e.getMessage()));
      return 1;
    }
    describe(gpus);
    List<Stage> all = Stages.list(gpus, quick, findNccl());
    List<Stage> chosen =
        all.stream().filter(stage -> only.stream().anyMatch(stage.name()::contains)).toList();
    if (chosen.isEmpty()) {
      say("--only matches none of the stages:");
      for (Stage stage : all) {
        say("  " + stage.name());
      }
      return 1;
    }
    int failures = 0;
    for (Stage stage : chosen) {
      failures += passes(stage) ? 0 : 1;
    }
    say(failures == 0 ? "PASSED" : "FAILED: " + failures + " stages");
    return failures == 0 ? 0 : 1;
  }

  private void describe(int gpus) throws IOException {
    say("GPU kit, " + Instant.now() + ", Java " + Runtime.version());
    Topology machine = Topology.detect(Settings.fromEnvironment());
    for (int ordinal = 0; ordinal < gpus; ordinal++) {
      Gpu gpu = Cuda.forLocalRank(ordinal);
      say(
          "%s: sm_%d, %d multiprocessors, at %s, %s the detected topology"
              .formatted(
                  gpu,
                  gpu.capability(),
                  gpu.multiprocessors(),
                  gpu.busId(),
                  machine.gpu(gpu.busId()).isPresent() ? "in" : "missing from"));
    }
  }

  private boolean findNccl() throws IOException {
    try {
      say("NCCL: " + NcclBackend.library(Settings.fromEnvironment()));
      return true;
    } catch (DistributedException missing) {
      say("skipped: conformance, the nccl backend\n" + missing.getMessage());
      return false;
    }
  }

  private boolean passes(Stage stage) throws IOException {
    long begun = System.nanoTime();
    try {
      String findings = stage.body().run(limit());
      double seconds = (System.nanoTime() - begun) / 1e9;
      say(
          String.format(Locale.ROOT, "passed: %s (%.1f s)%n%s", stage.name(), seconds, findings)
              .strip());
      return true;
    } catch (Exception | AssertionError e) {
      say("FAILED: " + stage.name() + "\n" + e);
      return false;
    }
  }

  /** Rewrites the file each time, so that a crash loses nothing that was found before it. */
  private void say(String text) throws IOException {
    report.append(text).append('\n');
    System.out.println(text);
    Files.writeString(reportFile, report);
  }

  private Duration limit() {
    Duration left = LIMIT.minusNanos(System.nanoTime() - start);
    if (left.isNegative()) {
      throw new IllegalStateException("The kit's time is up");
    }
    return left.compareTo(STAGE_LIMIT) < 0 ? left : STAGE_LIMIT;
  }
}
