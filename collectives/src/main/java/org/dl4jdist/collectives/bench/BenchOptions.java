package org.dl4jdist.collectives.bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.ReduceOp;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What to measure, as picocli fills it in. The flags are nccl-tests' wherever it has one. */
public final class BenchOptions {
  private static final int MAX_SIZES = 100_000;
  private static final int MAX_THREADS = 1024;
  private static final long DEFAULT_MAX_BYTES = 32L << 20;
  private static final Pattern SIZE =
      Pattern.compile("(\\d{1,13}(?:\\.\\d{1,9})?)(?:([KMG])I?)?B?");

  @Parameters(
      index = "0",
      paramLabel = "COLLECTIVE",
      description =
          "all_reduce, all_gather, reduce_scatter, broadcast, reduce, gather, scatter, alltoall,"
              + " sendrecv or barrier.")
  private String collective = "";

  @Option(
      names = {"-b", "--minbytes"},
      paramLabel = "SIZE",
      description = "The first size, such as 8, 64K or 1G (default: 8).")
  private String minBytes = "8";

  @Option(
      names = {"-e", "--maxbytes"},
      paramLabel = "SIZE",
      description = "The last size (default: 32M).")
  private @Nullable String maxBytes;

  @Option(
      names = {"-f", "--stepfactor"},
      paramLabel = "N",
      description = "Multiply the size by this (default: 2).")
  private @Nullable Integer factor;

  @Option(
      names = {"-i", "--stepbytes"},
      paramLabel = "SIZE",
      description = "Or add this to it.")
  private @Nullable String step;

  @Option(names = "--sizes", split = ",", paramLabel = "SIZE", description = "Or take just these.")
  private List<String> sizes = List.of();

  @Option(
      names = {"-d", "--datatype"},
      paramLabel = "TYPE",
      description = "float (default), double, half, bfloat16, int32, uint8 and so on, or all.")
  private String type = "float";

  @Option(
      names = {"-o", "--op"},
      paramLabel = "OP",
      description = "sum (default), prod, min, max, avg, band, bor, bxor or all.")
  private String reduction = "sum";

  @Option(
      names = {"-r", "--root"},
      paramLabel = "RANK",
      description = "The root (default: 0), or all.")
  private String root = "0";

  @Option(
      names = {"-n", "--iters"},
      paramLabel = "N",
      description = "Timed calls at each size (default: 20).")
  int iterations = 20;

  @Option(
      names = {"-w", "--warmup_iters"},
      paramLabel = "N",
      description = "Calls before those (default: 5).")
  int warmups = 5;

  @Option(
      names = "--min-time",
      paramLabel = "SECONDS",
      description = "Double the timed calls until they take this long.")
  double minSeconds;

  @Option(
      names = "--jit-time",
      paramLabel = "SECONDS",
      description = "The longest warm-up, while Java's compiler is at work (default: 10).")
  double jitSeconds = 10;

  @Option(
      names = {"-m", "--agg_iters"},
      paramLabel = "N",
      description = "Calls submitted as one group (default: 1).")
  int aggregated = 1;

  @Option(
      names = {"-a", "--average"},
      paramLabel = "0-3",
      description = "Whose time: 0 rank 0's, 1 the mean (default), 2 the least, 3 the most.")
  int average = 1;

  @Option(
      names = {"-c", "--check"},
      paramLabel = "N",
      description = "Checked calls at each size (default: 1).")
  int checks = 1;

  @Option(
      names = {"-z", "--blocking"},
      paramLabel = "0|1",
      description = "Wait for each call on a GPU, as always on the host.")
  int blocking;

  @Option(
      names = {"-t", "--nthreads"},
      paramLabel = "N",
      description = "Run N ranks as threads of one process.")
  private int threads = 1;

  @Option(
      names = {"-g", "--ngpus"},
      paramLabel = "N",
      description = "The same, with a GPU for each; -g 1 is one GPU a process.")
  private @Nullable Integer gpus;

  @Option(names = "--device", paramLabel = "NAME", description = "host (default) or cuda.")
  private @Nullable String device;

  @Option(
      names = {"-J", "--output_file", "--json"},
      paramLabel = "FILE",
      description = "Write the results as JSON too.")
  @Nullable Path json;

  @Option(names = "--plot", paramLabel = "FILE", description = "Plot bandwidth by size, as SVG.")
  @Nullable Path plot;

  /**
   * Checks all that does not depend on the number of ranks.
   *
   * @throws IllegalArgumentException naming the flag that is wrong
   */
  public void check() {
    require(iterations >= 1 && aggregated >= 1, "-n and -m must be at least 1");
    require(warmups >= 0 && checks >= 0, "-w and -c cannot be negative");
    require(average >= 0 && average <= 3, "-a takes 0, 1, 2 or 3");
    require(minSeconds >= 0 && jitSeconds >= 0, "a time cannot be negative");
    require(root.matches("all|\\d{1,9}"), "-r takes a rank or all, not '" + root + "'");
    require(threads() >= 1 && threads >= 1, "-t and -g must be at least 1");
    require(threads() <= MAX_THREADS, "at most " + MAX_THREADS + " ranks can be threads");
    for (Path file : new Path[] {json, plot}) {
      if (file != null) {
        Path folder = file.toAbsolutePath().resolveSibling(".");
        require(Files.isWritable(folder) && !Files.isDirectory(file), "cannot write " + file);
      }
    }
    memory();
    require(!shapes(Integer.MAX_VALUE, 0).isEmpty(), reduction + " is not defined for " + type);
    sizes();
  }

  Operation operation() {
    return Names.find("collective", collective.replace("_perf", ""), Names.OPERATIONS, Names::of);
  }

  long threads() {
    return (long) threads * (gpus == null ? 1 : gpus);
  }

  BenchMemory.Provider memory() {
    return BenchMemory.Provider.named(device != null ? device : gpus != null ? "cuda" : "host");
  }

  /** Returns each combination of type, reduction and root that was asked for. */
  List<Shape> shapes(int ranks) {
    int[] roots =
        !operation().hasRoot()
            ? new int[] {-1}
            : root.equals("all")
                ? IntStream.range(0, ranks).toArray()
                : new int[] {Integer.parseInt(root)};
    require(roots[0] < ranks, "-r " + root + " is not one of the " + ranks + " ranks");
    return shapes(ranks, roots);
  }

  private List<Shape> shapes(int ranks, int... roots) {
    Operation operation = operation();
    List<ElementType> types = List.of(ElementType.values());
    List<ReduceOp> reductions = List.of(ReduceOp.values());
    if (!type.equals("all")) {
      types = List.of(Names.find("type", type, types, Names::of));
    }
    if (!reduction.equals("all")) {
      reductions = List.of(Names.find("reduction", reduction, reductions, Names::of));
    }
    List<Shape> shapes = new ArrayList<>();
    for (ElementType eachType : types) {
      for (ReduceOp each : operation.reduces() ? reductions : List.of(ReduceOp.SUM)) {
        if (each.supports(eachType)) {
          for (int eachRoot : roots) {
            shapes.add(new Shape(operation, eachType, each, eachRoot, ranks));
          }
        }
      }
    }
    return shapes;
  }

  List<Long> sizes() {
    if (operation() == Operation.BARRIER) {
      return List.of(0L);
    }
    if (!sizes.isEmpty()) {
      return sizes.stream().map(BenchOptions::bytes).toList();
    }
    long first = bytes(minBytes);
    long last = maxBytes == null ? Math.max(first, DEFAULT_MAX_BYTES) : bytes(maxBytes);
    require(first <= last, "-b is larger than -e");
    int times = factor != null ? factor : step != null ? 1 : 2;
    long plus = bytes(step == null ? "1M" : step);
    require(times >= 1 && times <= 1 << 16 && plus >= 1, "-f and -i must be at least 1");
    List<Long> all = new ArrayList<>();
    for (long size = first;
        size <= last;
        size = times > 1 ? Math.max(1, size * times) : size + plus) {
      all.add(size);
      require(all.size() <= MAX_SIZES, "that is more than " + MAX_SIZES + " sizes");
    }
    return all;
  }

  private static long bytes(String text) {
    Matcher size = SIZE.matcher(text.toUpperCase(Locale.ROOT));
    require(size.matches(), "'" + text + "' is not a size such as 8, 64K, 1.5M or 2G");
    int shift = size.group(2) == null ? 0 : 10 * ("KMG".indexOf(size.group(2)) + 1);
    double bytes = Math.scalb(Double.parseDouble(size.group(1)), shift);
    require(bytes <= 0x1p42, text + " is past the limit of 4096G");
    return (long) bytes;
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
