package org.dl4jdist.launch;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;

/** Makes the command line and the environment of each rank on this node. */
final class RankCommand {
  static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  static final String OWN_CLASS_PATH = System.getProperty("java.class.path");

  /** The class-data archive that {@code bin/dl4j-dist} made for the launcher's class path. */
  private static final String ARCHIVE = System.getProperty("dl4jdist.archive", "");

  /** Has the kernel kill a rank with its launcher, even one that is stopped or in a debugger. */
  private static final List<String> DIE_WITH_PARENT = List.of("setpriv", "--pdeathsig", "KILL");

  private final String mainClass;
  private final List<String> classPath = new ArrayList<>();
  private final Share share;
  private final boolean linux;
  private final boolean hasSetpriv;

  /** Compiles the program into {@code scratch} if it is a source file. */
  RankCommand(Job job, Settings settings, Path scratch) throws IOException, InterruptedException {
    Program program = job.program();
    classPath.addAll(program.classPath());
    classPath.addAll(List.of(OWN_CLASS_PATH.split(File.pathSeparator)));
    if (program.main().endsWith(".java")) {
      Path classes = Files.createDirectory(scratch.resolve("classes"));
      mainClass = SourceFile.compile(Path.of(program.main()), classPath, classes);
      // The archive serves only while the bundled jars come first, so they do if they can.
      boolean ahead = !program.classPath().isEmpty() || replacesBundledClass(classes);
      classPath.add(ahead ? 0 : classPath.size(), classes.toString());
    } else {
      mainClass = program.main();
    }
    share = Share.ofThisMachine(job.node().ranks());
    linux = System.getProperty("os.name").equals("Linux") && !settings.get(Variable.PORTABLE);
    hasSetpriv = linux && works(DIE_WITH_PARENT);
  }

  ProcessBuilder of(Job job, int localRank, Path report) throws InterruptedException {
    ProcessBuilder builder = inEnvironment(job);
    Map<String, String> environment = builder.environment();
    place(environment, job.node(), localRank);

    List<String> command = new ArrayList<>(hasSetpriv ? DIE_WITH_PARENT : List.of());
    if (linux && job.options().bind()) {
      command.addAll(binding(environment, localRank));
    }
    String parent = Long.toString(ProcessHandle.current().pid());
    command.addAll(java(job, job.node().firstRank() + localRank, parent, report));
    return builder.command(command);
  }

  /** Returns the command by which the {@code mpirun} on the PATH starts all ranks. */
  ProcessBuilder ofMpirun(Job job, Path report) {
    ProcessBuilder builder = inEnvironment(job);
    builder.environment().remove("RANK");
    // Open MPI 4 and 5 would refuse more ranks than cores.
    builder.environment().putIfAbsent("OMPI_MCA_rmaps_base_oversubscribe", "1");
    builder.environment().putIfAbsent("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
    List<String> command = new ArrayList<>(hasSetpriv ? DIE_WITH_PARENT : List.of());
    // Without `env`, Open MPI would know the program for Java and rewrite its flags.
    command.addAll(List.of("mpirun", "-n", "" + job.node().ranks(), "--bind-to", "none", "env"));
    command.addAll(java(job, 0, RankMain.ANY_PARENT, report));
    return builder.command(command);
  }

  private ProcessBuilder inEnvironment(Job job) {
    ProcessBuilder builder = new ProcessBuilder();
    builder.environment().putAll(job.environment());
    builder.environment().putIfAbsent("OMP_NUM_THREADS", Integer.toString(share.threads()));
    if (linux) {
      BlasKernels.forProcessor(Path.of("/proc/cpuinfo"))
          .ifPresent(kernels -> builder.environment().putIfAbsent(BlasKernels.VARIABLE, kernels));
    }
    return builder;
  }

  private List<String> java(Job job, int rank, String parent, Path report) {
    List<String> command = new ArrayList<>(List.of(JAVA));
    command.addAll(jvmFlags(job, rank));
    command.addAll(List.of("-cp", String.join(File.pathSeparator, classPath)));
    command.addAll(List.of(RankMain.class.getName(), parent, report.toString(), mainClass));
    command.addAll(job.program().arguments());
    return command;
  }

  /** Sets torchrun's variables. */
  static void place(Map<String, String> environment, Node node, int localRank) {
    Map.of(
            "RANK", node.firstRank() + localRank,
            "WORLD_SIZE", node.worldSize(),
            "LOCAL_RANK", localRank,
            "LOCAL_WORLD_SIZE", node.ranks(),
            "GROUP_RANK", node.index(),
            "GROUP_WORLD_SIZE", node.nodes(),
            "MASTER_ADDR", Objects.requireNonNullElse(node.masterAddress(), "127.0.0.1"))
        .forEach((name, value) -> environment.put(name, value.toString()));
    environment.remove("MASTER_PORT");
    if (node.masterPort() != 0) {
      environment.put("MASTER_PORT", Integer.toString(node.masterPort()));
    }
    // An enclosing torchrun's store is not this job's.
    environment.remove("TORCHELASTIC_USE_AGENT_STORE");
  }

  private List<String> jvmFlags(Job job, int rank) {
    List<String> own = job.program().jvmFlags();
    String inherited = job.variable("JAVA_TOOL_OPTIONS") + " " + job.variable("JDK_JAVA_OPTIONS");
    List<String> flags = new ArrayList<>(share.jvmFlags(inherited + " " + String.join(" ", own)));
    // From JDK 24 on, JNA and JavaCPP would each print a warning without this.
    flags.add("--enable-native-access=ALL-UNNAMED");
    if (Runtime.version().feature() >= 24) {
      flags.add("--sun-misc-unsafe-memory-access=allow");
    }
    if (!ARCHIVE.isEmpty() && OWN_CLASS_PATH.startsWith(classPath.get(0) + File.pathSeparator)) {
      flags.addAll(List.of("-XX:SharedArchiveFile=" + ARCHIVE, "-Xlog:cds*=off"));
    }
    if (rank == job.options().debugRank()) {
      flags.add(
          "-agentlib:jdwp=transport=dt_socket,server=y,suspend=y,address=127.0.0.1:"
              + job.options().debugPort());
    }
    flags.addAll(own);
    return flags;
  }

  /** Memory follows the cores: Linux puts a page on the node that first touches it. */
  private static List<String> binding(Map<String, String> environment, int localRank)
      throws InterruptedException {
    Optional<String> cores =
        new Gpus(Path.of("/"), Optional.ofNullable(environment.get("CUDA_VISIBLE_DEVICES")))
            .coresNear(localRank);
    if (cores.isEmpty()) {
      return List.of();
    }
    List<String> taskset = List.of("taskset", "-c", cores.get());
    String order = environment.computeIfAbsent("CUDA_DEVICE_ORDER", unset -> "PCI_BUS_ID");
    return order.equals("PCI_BUS_ID") && works(taskset) ? taskset : List.of();
  }

  /** Returns whether a program that wraps a command is there and takes these flags. */
  private static boolean works(List<String> wrapper) throws InterruptedException {
    try {
      Process trial =
          new ProcessBuilder(Stream.concat(wrapper.stream(), Stream.of("true")).toList())
              .redirectError(Redirect.DISCARD)
              .start();
      return trial.waitFor(30, TimeUnit.SECONDS) && trial.exitValue() == 0;
    } catch (IOException absent) {
      return false;
    }
  }

  private static boolean replacesBundledClass(Path classes) throws IOException {
    try (Stream<Path> files = Files.walk(classes)) {
      return files
          .filter(Files::isRegularFile)
          .map(file -> classes.relativize(file).toString().replace(File.separatorChar, '/'))
          .anyMatch(name -> ClassLoader.getSystemResource(name) != null);
    }
  }
}
