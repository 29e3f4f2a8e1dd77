package org.dl4jdist.collectives.kit;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.backend.Backend;
import org.dl4jdist.collectives.settings.Settings;

/** Runs a drill with a JVM for each rank. */
final class RankProcesses {
  private RankProcesses() {}

  /** One rank. Takes the drill's name, and whether to be quick. */
  public static void main(String[] args) {
    try (Communicator world = Backend.connect(Settings.fromEnvironment())) {
      Drill.valueOf(args[0]).run(world, Boolean.parseBoolean(args[1]));
    }
  }

  /**
   * Starts the ranks, and waits for them.
   *
   * @param variables each rank's own environment variables
   * @throws IOException with the ranks' output, if one fails or is late
   */
  static void run(Drill drill, boolean quick, List<Map<String, String>> variables, Duration limit)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    Path folder = Files.createTempDirectory("gpu-kit");
    Path log = folder.resolve("log");
    Path rendezvous = folder.resolve("rendezvous");
    String token = UUID.randomUUID().toString();
    List<Process> ranks = new ArrayList<>();
    try {
      for (Map<String, String> own : variables) {
        ProcessBuilder builder = jvm(drill, quick, log);
        builder.environment().putAll(own);
        builder.environment().put("RANK", Integer.toString(ranks.size()));
        builder.environment().put("WORLD_SIZE", Integer.toString(variables.size()));
        builder.environment().put("DL4J_DIST_RENDEZVOUS_FILE", rendezvous.toString());
        builder.environment().put("DL4J_DIST_TOKEN", token);
        builder.environment().put("NCCL_SOCKET_IFNAME", "lo");
        ranks.add(builder.start());
      }
      for (Process rank : ranks) {
        if (!rank.waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)
            || rank.exitValue() != 0) {
          throw new IOException("A rank failed or ran out of time.\n" + Files.readString(log));
        }
      }
    } finally {
      ranks.forEach(Process::destroyForcibly);
      for (Path file : List.of(log, rendezvous, folder)) {
        Files.deleteIfExists(file);
      }
    }
  }

  private static ProcessBuilder jvm(Drill drill, boolean quick, Path log) {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-cp",
            System.getProperty("java.class.path"),
            RankProcesses.class.getName(),
            drill.name(),
            Boolean.toString(quick))
        .redirectErrorStream(true)
        .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
  }
}
