package org.dl4jdist.collectives.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  private static <T> T parse(Variable<T> variable, String text) {
    return Settings.from(Map.of(variable.name(), text)).get(variable);
  }

  @Test
  void theManualHasARowForEveryVariable() throws IOException {
    String manual =
        Files.readString(Path.of(System.getProperty("project.root"), "docs/settings.md"));
    assertThat(Variable.all())
        .allSatisfy(
            it ->
                assertThat(manual.contains("| `" + it + "` |"))
                    .as("a row for %s in docs/settings.md", it)
                    .isTrue());
  }

  @Test
  void valuesAreReadInTheirOwnSyntax() {
    assertThat(parse(Variable.TIMEOUT, " 1.5 ")).isEqualTo(Duration.ofMillis(1500));
    assertThat(parse(Variable.TIMEOUT, "")).isEqualTo(Duration.ofMinutes(10));
    assertThat(parse(Variable.BUFFSIZE, "4MiB")).contains(4 << 20);
    assertThat(parse(Variable.NET, "socket")).contains("Socket");
    assertThat(parse(Variable.P2P_LEVEL, "3")).contains("PHB");
    assertThat(parse(Variable.DEBUG, "info")).isEqualTo(Log.Level.INFO);
    assertThat(Settings.builder().timeout(Duration.ofSeconds(100)).build().timeout())
        .hasSeconds(100);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "NCCL_ALGO|Rign|Ring, Tree",
        "NCCL_ALGO|allredcue:ring|AllReduce, Broadcast",
        "NCCL_PROTO|^simple,ll|excludes all",
        "NCCL_DEBUG|LOUD|WARN, INFO",
        "NCCL_DEBUG_SUBSYS|INIT,NOPE|GRAPH",
        "NCCL_NET|Pigeon|IB, Socket",
        "NCCL_SHM_DISABLE|2|0, 1",
        "NCCL_MAX_NCHANNELS|99999999999|from 1 to 64",
        "NCCL_BUFFSIZE|9G|number of bytes",
        "NCCL_IB_HCA|^=|list of names",
        "DL4J_DIST_TIMEOUT|0|positive number of seconds",
        "DL4J_DIST_PORT_RANGE|9-1|40000-40100"
      })
  void aBadValueIsRefusedWithTheValidOnes(String name, String value, String words) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Settings.from(Map.of(name, value)))
        .withMessageContainingAll(name + "=" + value, words);
  }

  @Test
  void anOverlongValueIsRefusedUnread() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> parse(Variable.TOKEN, "x".repeat(5000)))
        .withMessage("DL4J_DIST_TOKEN is longer than the limit of 4096 characters");
  }

  @Test
  void listsFollowNcclsSyntax() {
    Selection algorithms = parse(Variable.ALGO, "ring;allreduce:^ring,one_shot");
    assertThat(algorithms.allows("BROADCAST", "Ring")).isTrue();
    assertThat(algorithms.allows("BROADCAST", "Tree")).isFalse();
    assertThat(algorithms.allows("ALL_REDUCE", "Tree")).isTrue();
    assertThat(algorithms.allows("ALL_REDUCE", "OneShot")).isFalse();

    assertThat(NameFilter.parse("mlx5_1").matches("mlx5_10", 1)).isTrue();
    assertThat(NameFilter.parse("=mlx5_1").matches("mlx5_10", 1)).isFalse();
    assertThat(NameFilter.parse("^=mlx5_1:2").matches("mlx5_1", 1)).isTrue();
    assertThat(NameFilter.parse("^=mlx5_1:2").matches("mlx5_1", 2)).isFalse();
  }

  @Test
  void whatOnlyNcclHasWarnsAndFallsBack() {
    Settings settings =
        Settings.from(
            Map.of("NCCL_ALGO", "NVLS", "NCCL_PROTO", "LL128,Simple", "NCCL_NVLS_ENABLE", "1"));
    assertThat(settings.get(Variable.ALGO).allows("Ring")).isTrue();
    assertThat(settings.get(Variable.PROTO).allows("LL")).isFalse();
    assertThat(String.join("\n", settings.warnings()))
        .contains("NCCL_ALGO names NVLS", "NCCL_PROTO names LL128");
    assertThat(settings.ignored()).containsExactly("NCCL_NVLS_ENABLE");
  }

  @Test
  void spellingDoesNotMakeRanksDisagree() {
    assertThat(Settings.from(Map.of("NCCL_ALGO", "Ring,TREE", "NCCL_BUFFSIZE", "1M")).shared())
        .isEqualTo(
            Settings.from(Map.of("NCCL_ALGO", "tree, ring", "NCCL_BUFFSIZE", "1048576")).shared());
  }

  @Test
  void theSecretIsNeverPrinted() {
    Settings settings = Settings.builder().token("hunter2").build();
    assertThat(settings + " " + settings.shared() + settings.placement()).doesNotContain("hunter2");
  }

  @Test
  void theLogCarriesTheRankAndObeysLevelSubsystemAndFile(@TempDir Path directory) {
    Settings settings =
        Settings.builder()
            .rank(3)
            .size(4)
            .set(Variable.DEBUG, "INFO")
            .set(Variable.DEBUG_SUBSYS, "^NET")
            .set(Variable.DEBUG_FILE, directory.resolve("log.%r"))
            .build();
    settings.log(Log.Subsystem.INIT).info("chose {}", "${java:os} {}");
    settings.log(Log.Subsystem.INIT).trace("too fine");
    settings.log(Log.Subsystem.NET).info("not selected");
    settings.log(Log.Subsystem.NET).warn("always");
    assertThat(directory.resolve("log.3"))
        .content()
        .hasLineCount(2)
        .contains("INFO INIT [rank 3] chose ${java:os} {}", "WARN NET [rank 3] always");
  }
}
