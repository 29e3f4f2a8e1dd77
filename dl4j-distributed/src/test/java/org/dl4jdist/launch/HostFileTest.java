package org.dl4jdist.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.dl4jdist.launch.HostFile.Host;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostFileTest {
  @TempDir private Path folder;

  private List<Host> read(String text) throws IOException {
    return HostFile.read(Files.writeString(folder.resolve("hosts"), text), 2);
  }

  @Test
  void everyCommonFormIsRead() throws IOException {
    String text =
        "\uFEFF# rack 1\r\n\r\na:4\r\n  b\tslots=3 max_slots=8 # new\r\nme@c.example\nd:1\nd:1\n"
            + "[fd00::1]:5\nfd00::2 slots = 6";

    assertThat(read(text))
        .containsExactly(
            new Host("a", 4),
            new Host("b", 3),
            new Host("me@c.example", 2),
            new Host("d", 2),
            new Host("fd00::1", 5),
            new Host("fd00::2", 6));
  }

  @ParameterizedTest
  @ValueSource(strings = {"b:0", "b:four", "b slots=", "b c", "-v", "b;c", "b:-1", "b:9999999999"})
  void aBadLineIsNamed(String line) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("a\n" + line))
        .withMessageContaining("hosts:2: '" + line + "'");
  }

  @Test
  void anEmptyOrHugeFileIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("# none\n"))
        .withMessageContaining("has 0 slots");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("#".repeat(HostFile.MAX_BYTES + 1)))
        .withMessageContaining("limit of 4 MiB");
  }
}
