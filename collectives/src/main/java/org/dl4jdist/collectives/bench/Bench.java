package org.dl4jdist.collectives.bench;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.settings.Settings;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParameterException;

/** One process of a benchmark, under {@code dl4j-dist bench} or any other launcher. */
public final class Bench {
  /** Every call has its own timeout, so the whole needs none. */
  private static final Duration NO_LIMIT = Duration.ofDays(365);

  private Bench() {}

  /** Exits with 1 if a result was wrong, and with 2 for a bad flag. */
  public static void main(String[] args) throws IOException {
    var options = new BenchOptions();
    var spec = CommandSpec.forAnnotatedObject(options).name("bench").mixinStandardHelpOptions(true);
    try {
      if (CommandLine.printHelpIfRequested(new CommandLine(spec).parseArgs(args))) {
        return;
      }
      options.check();
    } catch (ParameterException | IllegalArgumentException e) {
      System.err.println("bench: " + e.getMessage());
      System.exit(2);
    }
    var out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
    if (run(options, Settings.fromEnvironment(), out) > 0) {
      System.exit(1);
    }
  }

  /** Returns the number of wrong elements. */
  static long run(BenchOptions options, Settings settings, PrintWriter out) throws IOException {
    if (options.threads() == 1) {
      try (Communicator world = Backend.connect(settings)) {
        return run(options, world, out);
      }
    }
    if (settings.size() > 1) {
      throw new IllegalArgumentException(
          "Ranks are processes (--np) or threads (-t, -g), not both");
    }
    List<Settings> ranks = settings.forThreads((int) options.threads());
    return ThreadRanks.call(ranks, NO_LIMIT, world -> run(options, world, out)).get(0);
  }

  /** Runs one rank, and returns the number of wrong elements. Rank 0 prints the table. */
  public static long run(BenchOptions options, Communicator world, PrintWriter out)
      throws IOException {
    List<Shape> shapes = options.shapes(world.size());
    boolean reports = world.rank() == 0;
    try (BenchMemory memory = options.memory().open(world);
        var meter = new Meter(world, options, memory)) {
      var report = new Report(options, world, reports ? out : new PrintWriter(Writer.nullWriter()));
      meter.warmUp(shapes.get(0));
      for (Shape shape : shapes) {
        for (long size : options.sizes()) {
          report.add(meter.measure(shape, size));
        }
      }
      if (reports) {
        report.writeFiles();
      }
      return report.finish();
    }
  }
}
