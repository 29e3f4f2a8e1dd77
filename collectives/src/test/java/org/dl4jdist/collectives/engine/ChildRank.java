package org.dl4jdist.collectives.engine;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Settings;

/** Rank 1 of 2 in a process of its own. It all-reduces so many times, and exits without closing. */
public final class ChildRank {
  private ChildRank() {}

  /** Returns the settings of rank 0, for the test's own JVM. */
  public static Settings parent(Path directory, Map<String, String> variables) {
    return Settings.builder().environment(job(directory, 0)).environment(variables).build();
  }

  public static Process start(Path directory, Map<String, String> variables, int calls)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx128m", "-cp"));
    command.addAll(List.of(System.getProperty("java.class.path"), ChildRank.class.getName()));
    command.add(Integer.toString(calls));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(job(directory, 1));
    builder.environment().putAll(variables);
    return builder
        .redirectOutput(Files.createTempFile(directory, "child", ".log").toFile())
        .start();
  }

  public static void stop(Process child) throws InterruptedException {
    if (!child.destroyForcibly().waitFor(2, TimeUnit.MINUTES)) {
      throw new AssertionError("Process " + child.pid() + " survived being killed");
    }
  }

  private static Map<String, String> job(Path directory, int rank) {
    return Map.of(
        "RANK",
        Integer.toString(rank),
        "WORLD_SIZE",
        "2",
        "LOCAL_WORLD_SIZE",
        "2",
        "DL4J_DIST_TIMEOUT",
        "180",
        "DL4J_DIST_TOKEN",
        "a secret of " + directory.getFileName(),
        "DL4J_DIST_RENDEZVOUS_FILE",
        directory.resolve("rendezvous").toString());
  }

  public static void allReduce(Communicator world, int calls) {
    Buffer data = Ranks.ints(100_000, 0);
    for (int i = 0; i < calls; i++) {
      world.run(Call.allReduce(data, data, ReduceOp.MAX));
    }
  }

  public static void main(String[] arguments) {
    allReduce(Backend.connect(Settings.fromEnvironment()), Integer.parseInt(arguments[0]));
    System.exit(0);
  }
}
