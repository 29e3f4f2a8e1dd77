package org.dl4jdist.collectives.topology;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ReadersTest {
  private static final String MATRIX =
      """
           GPU0 GPU1 GPU2 GPU3 GPU4 NIC0 NIC1 CPU Affinity NUMA Affinity GPU NUMA ID
      GPU0  X   NV4  PXB  NODE SYS  PIX  SYS  0-3,8-11     1             N/A
      GPU1 NV4   X   PHB  NODE SYS  PHB  SYS  0-3,8-11     1             N/A
      GPU2 PXB  PHB   X   NODE SYS  PXB  SYS  0-3,8-11     1             N/A
      GPU3 NODE NODE NODE  X   SYS  NODE SYS  0-3,8-11     1             N/A
      GPU4 SYS  SYS  SYS  SYS   X   SYS  PHB  4-7          0             N/A
      NIC0 PIX  PHB  PXB  NODE SYS   X   SYS
      NIC1 SYS  SYS  SYS  SYS  PHB  SYS   X

      NIC Legend:

        NIC0: mlx5_2
        NIC1: mlx5_bond_0
      """;

  private static final String XML =
      """
      <system version="1">
        <cpu numaid="0" affinity="ff">
          <pci busid="0000:01:00.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>
          <pci busid="0000:02:00.0" class="0x020700" link_speed="" link_width="0"/>
        </cpu>
      </system>
      """;

  @TempDir Path folder;

  @Test
  void aMatrixGivesItsPathsNamesAndAffinities() {
    assertReproduces(MATRIX);
    Topology topology = Topology.parse(MATRIX);
    assertThat(topology.numaNodes().stream().map(node -> node.id() + ": " + node.cpuList()))
        .containsExactly("1: 0-3,8-11", "0: 4-7");
    assertThat(topology.gpus().stream().map(gpu -> topology.nearestPort(gpu).orElseThrow().name()))
        .containsExactly("mlx5_2", "mlx5_2", "mlx5_2", "mlx5_2", "mlx5_bond_0");
  }

  static Stream<String> pastes() {
    return Stream.of(
        MATRIX.replaceAll(" +", "\t"),
        MATRIX.replace(' ', '\u00a0'),
        MATRIX.replace("\n", "\r\n"),
        MATRIX.replace("\n", "\n\n"),
        "\uFEFF" + MATRIX.strip(),
        "me@gpu0:~$ nvidia-smi topo -m\n" + MATRIX + "me@gpu0:~$ ",
        MATRIX.replaceFirst("GPU0", "\033[4mGPU0").replace("NUMA ID", "NUMA ID\033[0m"),
        MATRIX.replaceFirst("GPU0", "[4mGPU0").replace("NUMA ID", "NUMA ID[0m"),
        MATRIX.replace("SYS", "SOC"));
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("pastes")
  void aPastedMatrixReadsAsTheCleanOne(String pasted) {
    assertThat(Topology.parse(pasted).toXml()).isEqualTo(Topology.parse(MATRIX).toXml());
  }

  @Test
  void aHintFileGivesDevicesByClassWithNcclsDefaults() {
    Topology topology = Topology.parse(XML);
    assertThat(topology.gpu("00000000:01:00.0").orElseThrow().seat().links().get(0).bandwidth())
        .isEqualTo(24);
    assertThat(topology.ports()).extracting(Port::bandwidth).containsExactly(12.0);
  }

  static Stream<Arguments> faults() {
    return Stream.of(
        arguments("", "line 1: expected NCCL's XML"),
        arguments(
            MATRIX.replace("GPU2 PXB", "GPU2 PXQ"), "line 4: GPU2 to GPU0 is 'PXQ'; expected NV#"),
        arguments(
            MATRIX.replace("GPU1 NV4", "GPU1 NV2"), "line 3: GPU1 to GPU0 is 'NV2', but the other"),
        arguments(
            MATRIX.replace("PHB  SYS   X", "PHB"), "line 8: NIC1 has 5 cells, and the header 7"),
        arguments(MATRIX.replaceFirst("GPU3 NODE.*\n", ""), "line 5: expected the row of GPU3"),
        arguments(
            MATRIX.substring(0, MATRIX.indexOf("GPU2 PXB")), "line 3: the matrix ends before"),
        arguments(MATRIX.replace("4-7 ", "4-99999"), "line 6: the CPU affinity is '4-99999'"),
        arguments(MATRIX + MATRIX, "line 15: this row is not in the header"),
        arguments(
            RingsTest.uniform(129, "SYS"), "line 1: the header goes past the limit of 128 GPUs"),
        arguments(XML.replace("</cpu>", "</pci>"), "line 5: not well-formed XML"),
        arguments("$ cat topo.xml\n" + XML, "line 1: not well-formed XML"),
        arguments(XML.replace("\"16\"", "\"wide\""), "line 3: <pci> has link_width=\"wide\""),
        arguments(XML.replace("16 GT/s", "fast"), "line 3: <pci> has link_speed=\"fast\""),
        arguments(XML.replace("0x020700", "nic"), "line 4: <pci> has class=\"nic\""),
        arguments(XML.replace("02:00", "01:00"), "line 4: <pci> repeats busid 0000:01:00.0"),
        arguments(XML.replace("0000:02:00.0", ""), "line 4: <pci> has busid=\"\""),
        arguments(XML.replace("\"ff", "\"0-7"), "line 2: <cpu> has affinity=\"0-7\""),
        arguments(XML.replace("cpu", "socket"), "line 2: <socket> is out of place"),
        arguments("<system/>", "line 1: <system> has no <cpu>"),
        arguments(
            "<system>\n" + "<pci>".repeat(100_000),
            "line 2: elements are nested deeper than the limit of 64"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("faults")
  void aFaultIsReportedWithItsFileAndLine(String text, String message) throws IOException {
    Path file = Files.writeString(folder.resolve("topo"), text);
    assertThatThrownBy(() -> Topology.read(file))
        .isInstanceOf(TopologyException.class)
        .hasMessageContaining("topo: " + message);
  }

  @Test
  void externalEntitiesAreNeverRead() throws IOException {
    Path other = Files.writeString(folder.resolve("other.xml"), "<cpu numaid=\"7\"/>");
    String xml =
        "<!DOCTYPE system [<!ENTITY e SYSTEM \"" + other.toUri() + "\">]>\n<system>&e;</system>";
    assertThatThrownBy(() -> Topology.parse(xml))
        .hasMessageStartingWith("line 1: a DOCTYPE is not allowed");
  }

  @Test
  void anOversizedMissingOrUtf16FileIsRefused() throws IOException {
    Path large = Files.writeString(folder.resolve("large"), XML + " ".repeat(Topology.MAX_BYTES));
    assertThatThrownBy(() -> Topology.read(large)).hasMessageEndingWith("limit of 4 MiB");
    assertThatThrownBy(() -> Topology.read(folder.resolve("none")))
        .hasMessageEndingWith("no such file");
    Path wide = Files.writeString(folder.resolve("wide"), MATRIX, UTF_16);
    assertThatThrownBy(() -> Topology.read(wide)).hasMessageEndingWith("save it as UTF-8");
  }

  @Test
  void markupInANameStaysTextWhenWritten() {
    Topology topology = Topology.parse(MATRIX.replace("mlx5_2", "a\"/><b&"));
    assertThat(Topology.parse(topology.toXml()).ports().get(0).name()).isEqualTo("a\"/><b&");
  }

  /** The tree that is made up for a matrix has that matrix's paths. */
  static void assertReproduces(String matrix) {
    Topology topology = Topology.parse(matrix);
    List<Endpoint> devices = new ArrayList<>(topology.gpus());
    List<SmiMatrix.Row> rows = SmiMatrix.parse(matrix).rows();
    for (SmiMatrix.Row row : rows) {
      topology.ports().stream()
          .filter(port -> port.name().equals(row.name()))
          .forEach(devices::add);
    }
    for (int a = 0; a < rows.size(); a++) {
      for (int b = 0; b < rows.size(); b++) {
        assertThat(Topology.path(devices.get(a), devices.get(b)))
            .as("%d to %d", a, b)
            .isEqualTo(rows.get(a).path(b));
        if (devices.get(a) instanceof Gpu one && devices.get(b) instanceof Gpu other) {
          assertThat(one.nvlinksTo(other)).isEqualTo(rows.get(a).nvlinks(b));
        }
      }
    }
  }
}
