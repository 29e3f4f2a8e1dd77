package org.dl4jdist.collectives.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;

/** Builds the CPU stand-in for the CUDA driver (src/test/cuda), and works its switches. */
public final class StandIn {
  /** How many GPUs it has. The last is an sm_90, and the others are sm_80. */
  public static final int DEVICES = 8;

  private static final String LIBRARY = "libcuda.so.1";
  private static final Path MODULE = Path.of(System.getProperty("project.root"), "collectives");
  private static final Path SOURCES = MODULE.resolve("src/test/cuda");
  private static final Path KERNEL = MODULE.resolve("src/main/cuda");
  private static final String COMPILE =
      "g++ -std=c++17 -O1 -shared -fPIC -pthread -fvisibility=hidden -fcf-protection=none"
          + " -Wl,-z,nodelete,-soname,"
          + LIBRARY;

  private StandIn() {}

  /** Prints the library's folder, for scripts that put it in {@code LD_LIBRARY_PATH}. */
  public static void main(String[] arguments) throws Exception {
    System.out.println(folder());
  }

  /** Returns a JVM, not yet started, in which the stand-in is the driver. */
  public static ProcessBuilder jvm(Class<?> main, String... arguments) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-ea"));
    command.add("--enable-native-access=ALL-UNNAMED");
    command.add("-Dproject.root=" + System.getProperty("project.root"));
    command.add(main.getName());
    command.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
    builder.environment().put("LD_LIBRARY_PATH", folder().toString());
    builder.environment().put("OMP_NUM_THREADS", "1");
    builder.environment().remove("CUDA_VISIBLE_DEVICES");
    return builder;
  }

  /** Says whether the GPUs have peer access to each other, as they do at first. */
  public static void linkPeers(boolean linked) {
    function("standInLinkPeers").invokeVoid(new Object[] {linked ? 1 : 0});
  }

  /** Returns each "a>b" for which a kernel on GPU a has used b's memory since the last call. */
  public static Set<String> takeAccessedPairs() {
    long bits = function("standInTakeAccessedPairs").invokeLong(new Object[0]);
    Set<String> pairs = new TreeSet<>();
    for (int bit = 0; bit < Long.SIZE; bit++) {
      if ((bits >>> bit & 1) != 0) {
        pairs.add(bit / DEVICES + ">" + bit % DEVICES);
      }
    }
    return pairs;
  }

  /** Returns how many allocations, mappings, streams and events have not been given back. */
  public static int liveObjects() {
    return function("standInLiveObjects").invokeInt(new Object[0]);
  }

  /** Returns how many kernels have been launched. */
  public static int launches() {
    return function("standInLaunches").invokeInt(new Object[0]);
  }

  /** Stops a stream from starting any more of its work, or lets it go on. */
  public static void hold(Stream stream, boolean held) {
    function("standInHold").invokeVoid(new Object[] {stream.handle(), held ? 1 : 0});
  }

  /** Makes the GPUs usable again after a kernel has faulted. */
  public static void forgetFaults() {
    function("standInForgetFaults").invokeVoid(new Object[0]);
  }

  private static Function function(String name) {
    return NativeLibrary.getInstance(LIBRARY).getFunction(name);
  }

  /** Returns the library's folder, which is named after its sources so that it is built once. */
  private static synchronized Path folder() throws Exception {
    assumeTrue(Platform.isLinux() && Platform.ARCH.equals("x86-64"), "needs Linux on x86-64");
    assumeTrue(hasCompiler(), "the stand-in for the CUDA driver needs g++ 12 or later");
    List<Path> own = files(SOURCES);
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    for (List<Path> group : List.of(own, files(KERNEL))) {
      for (Path file : group) {
        digest.update(Files.readAllBytes(file));
      }
    }
    Path folder =
        MODULE.resolve("target/stand-in/" + HexFormat.of().formatHex(digest.digest(), 0, 8));
    if (!Files.exists(folder.resolve(LIBRARY))) {
      compile(own, Files.createDirectories(folder));
    }
    return folder;
  }

  private static boolean hasCompiler() throws InterruptedException {
    try {
      Process process = new ProcessBuilder("g++", "-dumpversion").start();
      String version = process.inputReader().readLine();
      return process.waitFor(1, TimeUnit.MINUTES)
          && version != null
          && Integer.parseInt(version.split("\\D", 2)[0]) >= 12;
    } catch (IOException notInstalled) {
      return false;
    }
  }

  private static void compile(List<Path> sources, Path folder) throws Exception {
    Path partial = Files.createTempFile(folder, LIBRARY, ".partial");
    File log = folder.resolve("g++.log").toFile();
    List<String> command = new ArrayList<>(Arrays.asList(COMPILE.split(" ", -1)));
    command.addAll(List.of("-I" + SOURCES, "-I" + KERNEL, "-o", partial.toString()));
    sources.stream()
        .map(Path::toString)
        .filter(name -> name.endsWith(".cpp"))
        .forEach(command::add);
    Process gcc = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log).start();
    try {
      assertThat(gcc.waitFor(5, TimeUnit.MINUTES)).isTrue();
      assertThat(gcc.exitValue()).as(Files.readString(log.toPath())).isZero();
    } finally {
      gcc.destroyForcibly();
    }
    Files.move(partial, folder.resolve(LIBRARY), StandardCopyOption.ATOMIC_MOVE);
  }

  private static List<Path> files(Path folder) throws IOException {
    try (var listing = Files.list(folder)) {
      return listing.filter(Files::isRegularFile).sorted().toList();
    }
  }
}
