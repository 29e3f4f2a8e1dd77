package org.dl4jdist.collectives.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.LogManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogTest {
  public static void main(String[] args) {
    Thread.currentThread().interrupt();
    Settings.defaults().log(Log.Subsystem.NET).warn("the first line");
    System.out.println("still interrupted: " + Thread.interrupted());
    LogManager.getLogger("application").error("the application's line");
  }

  @Test
  void aFirstLineFromAnInterruptedThreadLeavesLog4jWorking(@TempDir Path folder) throws Exception {
    Path output = folder.resolve("output");
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String classPath = System.getProperty("java.class.path");
    Process process =
        new ProcessBuilder(
                java, "-XX:TieredStopAtLevel=1", "-cp", classPath, LogTest.class.getName())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      assertThat(process.waitFor(2, TimeUnit.MINUTES)).isTrue();
    } finally {
      process.destroyForcibly();
    }
    assertThat(Files.readString(output))
        .contains("[rank 0] the first line", "still interrupted: true", "the application's line");
  }
}
