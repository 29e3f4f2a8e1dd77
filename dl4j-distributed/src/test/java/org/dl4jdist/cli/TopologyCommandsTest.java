package org.dl4jdist.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.w3c.dom.Document;
import org.xml.sax.InputSource;

class TopologyCommandsTest {
  @TempDir Path folder;

  @Test
  void topoPrintsTheMatrixAndTheRings() {
    assertThat(run("topo", "cube-mesh"))
        .startsWith("8 GPUs, 4 NICs with 4 ports, 2 NUMA nodes\n")
        .containsPattern(
            "GPU0 +X +NV1 +NV1 +NV2 +NV2 +SYS +SYS +SYS +PIX +PHB +SYS +SYS +0 +mlx5_0\n")
        .contains("On one node: 6 rings of 20.0 GB/s over NVL", "Across nodes: ");
  }

  @Test
  void topoPrintsJsonWithCountsAndRings() throws IOException {
    JsonNode json = new ObjectMapper().readTree(run("topo", "pcie", "--json"));
    assertThat(json.get("gpus").intValue()).isEqualTo(8);
    assertThat(json.get("nics").intValue()).isEqualTo(2);
    assertThat(json.get("rings").toString()).isEqualTo("[[0,1,2,3,4,5,6,7]]");
  }

  @Test
  void topoDescribesThisMachine() throws IOException {
    assertThat(new ObjectMapper().readTree(run("topo", "--json")).get("numaNodes").size())
        .isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"nvswitch", "cube-mesh", "pcie"})
  void aMachineWrittenAsXmlReadsBackAsItself(String name) throws IOException {
    Path file = Files.writeString(folder.resolve("topo.xml"), run("topo", name, "--xml"));
    assertThat(run("topo", file.toString())).isEqualTo(run("topo", name));
  }

  @Test
  void theDrawingIsWellFormedAndKeepsNamesAsText() throws Exception {
    String xml = run("topo", "cube-mesh", "--xml").replace("mlx5_0", "&lt;script/&gt;");
    String svg =
        run("topo", Files.writeString(folder.resolve("topo.xml"), xml).toString(), "--svg");
    Document drawing =
        DocumentBuilderFactory.newDefaultInstance()
            .newDocumentBuilder()
            .parse(new InputSource(new StringReader(svg)));
    assertThat(drawing.getElementsByTagName("script").getLength()).isZero();
    assertThat(drawing.getDocumentElement().getTextContent()).contains("GPU7", "<script/>");
    assertThat(svg.lines().filter(line -> line.contains("class=\"nvlink\""))).hasSize(16);
  }

  @Test
  void planPredictsEachSizeOnAThousandRanks() throws IOException {
    assertThat(run("plan", "--topo", "nvswitch", "--nodes", "128"))
        .startsWith("all_reduce on 1024 ranks")
        .contains("A prediction of the cost model, not a measurement.", "8 B ", "8 GiB ");
    JsonNode json =
        new ObjectMapper()
            .readTree(
                run(
                    "plan",
                    "--topo",
                    "pcie",
                    "--nodes",
                    "128",
                    "--collective",
                    "all_gather",
                    "--json"));
    assertThat(json.get("prediction").booleanValue()).isTrue();
    assertThat(json.findValues("predictedMicros").stream().map(JsonNode::doubleValue).toList())
        .hasSize(16)
        .isSorted();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "topo no-such-machine | the built-in machines are nvswitch, cube-mesh, pcie",
        "topo pcie --json --svg | give only one of",
        "plan --topo pcie --nodes 0 | --nodes must be from 1",
        "plan --topo pcie --collective send | the valid values are all_reduce, broadcast"
      })
  void badArgumentsGetOneLine(String arguments, String message) {
    assertThat(refusal(arguments.split(" ", -1))).contains(message).hasLineCount(1);
  }

  @Test
  void aBadFileIsNamedWithItsLine() throws IOException {
    Path file = Files.writeString(folder.resolve("bad.xml"), "<system>\n<cpu>\n</system>");
    assertThat(refusal("topo", file.toString())).contains("bad.xml: line 3").hasLineCount(1);
  }

  private static String run(String... arguments) {
    StringWriter out = new StringWriter();
    assertThat(Main.commandLine().setOut(new PrintWriter(out)).execute(arguments)).isZero();
    return out.toString();
  }

  private static String refusal(String... arguments) {
    StringWriter err = new StringWriter();
    assertThat(Main.commandLine().setErr(new PrintWriter(err, true)).execute(arguments))
        .isEqualTo(2);
    return err.toString();
  }
}
