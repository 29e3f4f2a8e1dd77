package org.dl4jdist.collectives.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.backend.nccl.NcclBackend;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.dl4jdist.collectives.conformance.GpuArena;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** What benchmarks/gpu-kit runs: the conformance cases on every path, and then the benchmark. */
@Command(name = "run", description = "Checks and measures the collectives on this machine's GPUs.")
public final class GpuKit implements Callable<Integer> {
  /** Leaves half a minute of the promised eight for failed ranks to wind down. */
  private static final Duration LIMIT = Duration.ofSeconds(440);

  /** One hung stage must not take the others' time. */
  private static final Duration STAGE_LIMIT = Duration.ofSeconds(90);

  private static final String NCCL = "nccl";
  private static final int MAX_RANKS = 8;
  private static final int ARENA_BYTES = 64 << 20;
  private static final Map<String, String> PINNED = Map.of("NCCL_P2P_DISABLE", "1");
  private static final Map<String, String> TCP =
      Map.of("NCCL_P2P_DISABLE", "1", "NCCL_SHM_DISABLE", "1", "NCCL_NET", "Socket");

  @Option(names = "--quick", description = "Small sizes only, as under compute-sanitizer.")
  private boolean quick;

  @Option(names = "--report", paramLabel = "FILE", description = "Default: gpu-report.txt.")
  private Path reportFile = Path.of("gpu-report.txt");

  @Option(names = "--as-rank", hidden = true)
  private boolean asRank;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      description = "Show this help.")
  boolean help;

  private final long start = System.nanoTime();
  private final String token = UUID.randomUUID().toString();
  private final StringBuilder report = new StringBuilder();
  private int failures;

  private GpuKit() {}

  /** Exits with 1 if a stage failed or there is no GPU. */
  public static void main(String[] args) {
    System.exit(new CommandLine(new GpuKit()).execute(args));
  }

  @Override
  public Integer call() throws IOException {
    if (asRank) {
      Settings settings = Settings.fromEnvironment();
      try (Communicator world = Backend.connect(settings)) {
        conform(world, settings.get(Variable.BACKEND).equals(NCCL));
      }
      return 0;
    }
    int gpus;
    try {
      gpus = Cuda.deviceCount();
    } catch (CudaException e) {
      say(String.valueOf(e.getMessage()));
      return 1;
    }
    say("GPU kit, " + Instant.now() + ", Java " + Runtime.version());
    for (int ordinal = 0; ordinal < gpus; ordinal++) {
      describe(Cuda.forLocalRank(ordinal));
    }
    int ranks = Math.max(2, Math.min(gpus, MAX_RANKS));
    for (Protocol protocol : Protocol.values()) {
      Settings settings = settings(Map.of("NCCL_PROTO", protocol.label()));
      String name = "conformance, " + ranks + " threads, " + protocol.label();
      stage(name + ", peer access", () -> conformInThreads(ranks, settings, Map.of()));
      stage(name + ", pinned memory", () -> conformInThreads(ranks, settings, PINNED));
    }
    stage("conformance, 2 threads, TCP", () -> conformInThreads(2, settings(Map.of()), TCP));
    stage("conformance, 2 processes, CUDA IPC", () -> conformInProcesses(2, "engine"));
    stage("benchmark, " + ranks + " threads", () -> benchmark(ranks));
    stage("2 threads on one GPU beside a device copy, bytes read plus written", this::compare);
    conformOnNccl(Math.min(2, gpus));
    say(failures == 0 ? "PASSED" : "FAILED: " + failures + " stages");
    return failures == 0 ? 0 : 1;
  }

  /** NCCL wants a GPU for each rank. Past two ranks, its averages round differently from ours. */
  private void conformOnNccl(int ranks) throws IOException {
    String name = "conformance, the nccl backend, world size " + ranks;
    try {
      name += ", " + NcclBackend.library(Settings.fromEnvironment());
    } catch (DistributedException missing) {
      say("skipped: " + name + "\n" + missing.getMessage());
      return;
    }
    stage(name, () -> conformInProcesses(ranks, NCCL));
  }

  private void describe(Gpu gpu) throws IOException {
    say(
        "%s: sm_%d, %d multiprocessors, at %s"
            .formatted(gpu, gpu.capability(), gpu.multiprocessors(), gpu.busId()));
  }

  private void stage(String name, Callable<String> body) throws IOException {
    try {
      say(("passed: " + name + "\n" + body.call()).strip());
    } catch (Exception | AssertionError e) {
      failures++;
      say("FAILED: " + name + "\n" + e);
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

  private static Settings settings(Map<String, String> variables) {
    return with(Settings.fromEnvironment(), variables);
  }

  private static Settings with(Settings settings, Map<String, String> variables) {
    Settings.Builder builder = settings.toBuilder();
    variables.forEach(builder::set);
    return builder.build();
  }

  private boolean conform(Communicator world, boolean mayRefuse) {
    List<Case> cases = new ArrayList<>(Case.standard(quick ? 4099 : 300_007));
    cases.addAll(Case.random(1, quick ? 0 : 200, 32_769));
    try (GpuArena arena = new GpuArena(Cuda.forLocalRank(world.localRank()), ARENA_BYTES)) {
      if (mayRefuse) {
        Conformance.checkSupported(world, arena, cases);
      } else {
        Conformance.check(world, arena, cases);
      }
    }
    return true;
  }

  private String conformInThreads(int ranks, Settings settings, Map<String, String> path) {
    ThreadRanks.call(
        with(settings, path).forThreads(ranks), limit(), world -> conform(world, false));
    return "";
  }

  private String conformInProcesses(int size, String backend)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + limit().toNanos();
    Path folder = Files.createTempDirectory("gpu-kit");
    Path log = folder.resolve("log");
    Path rendezvous = folder.resolve("rendezvous");
    List<Process> ranks = new ArrayList<>();
    try {
      for (int rank = 0; rank < size; rank++) {
        ProcessBuilder builder = rank(rank, size, rendezvous, log);
        builder.environment().put("DL4J_DIST_BACKEND", backend);
        ranks.add(builder.start());
      }
      for (Process rank : ranks) {
        if (!rank.waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)
            || rank.exitValue() != 0) {
          throw new IOException(
              "A rank failed or ran out of time.\n" + Files.readString(log, UTF_8));
        }
      }
      return "";
    } finally {
      ranks.forEach(Process::destroyForcibly);
      for (Path file : List.of(log, rendezvous, folder)) {
        Files.deleteIfExists(file);
      }
    }
  }

  private ProcessBuilder rank(int rank, int size, Path rendezvous, Path log) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String classPath = System.getProperty("java.class.path");
    ProcessBuilder builder =
        new ProcessBuilder(
            java, "-cp", classPath, GpuKit.class.getName(), "--as-rank", "--quick=" + quick);
    builder.environment().put("RANK", Integer.toString(rank));
    builder.environment().put("WORLD_SIZE", Integer.toString(size));
    builder.environment().put("DL4J_DIST_RENDEZVOUS_FILE", rendezvous.toString());
    builder.environment().put("NCCL_SOCKET_IFNAME", "lo");
    builder.environment().put("DL4J_DIST_TOKEN", token);
    return builder
        .redirectErrorStream(true)
        .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
  }

  private String benchmark(int ranks) {
    BenchOptions options = new BenchOptions();
    new CommandLine(options)
        .parseArgs(
            "all_reduce",
            "--device=cuda",
            "--stepfactor=" + (quick ? 64 : 2),
            "--maxbytes=" + (quick ? "64K" : "256M"),
            "--jit-time=" + (quick ? 0 : 3));
    StringWriter table = new StringWriter();
    PrintWriter out = new PrintWriter(table);
    List<Settings> settings = Settings.fromEnvironment().forThreads(ranks);
    if (ThreadRanks.<Long>call(settings, limit(), world -> Bench.run(options, world, out)).get(0)
        > 0) {
      throw new AssertionError("Some results are wrong.\n" + table);
    }
    return table.toString();
  }

  private String compare() {
    Gpu gpu = Cuda.forLocalRank(0);
    // Both ranks' blocks must be on the GPU at once.
    int most = quick ? 2 : Math.min(64, gpu.multiprocessors() / 2);
    long bytes = quick ? 1 << 20 : 256 << 20;
    List<String> lines = new ArrayList<>();
    for (int channels : new int[] {Math.max(1, most / 2), most}) {
      lines.add(
          CopyRatio.measure(gpu, bytes, channels, Settings.fromEnvironment(), limit()).toString());
    }
    return String.join("\n", lines);
  }
}
