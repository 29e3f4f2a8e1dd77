package org.dl4jdist.cli;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModelCommandsTest {
  private static final Path CHECKPOINT =
      Path.of(
          System.getProperty("project.root"),
          "dl4j-distributed/src/test/resources/checkpoint/format-1");

  @TempDir Path folder;

  private static String run(boolean succeeds, Object... arguments) {
    StringWriter printed = new StringWriter();
    int status =
        Main.commandLine()
            .setOut(new PrintWriter(printed, true))
            .setErr(new PrintWriter(printed, true))
            .execute(Stream.of(arguments).map(Object::toString).toArray(String[]::new));
    assertThat(status == 0).as(printed.toString()).isEqualTo(succeeds);
    return printed.toString();
  }

  private Path json(InputType input, Layer... layers) throws IOException {
    MultiLayerNetwork network =
        TestModels.sequence(TestModels.base(FLOAT, TestModels.adam()), input, layers);
    return Files.writeString(
        folder.resolve("model.json"), network.getLayerWiseConfigurations().toJson());
  }

  @Test
  void planCountsAModelOfMoreThanTwoToTheThirtyFirstParameters() throws IOException {
    Layer[] layers =
        IntStream.range(0, 520).mapToObj(i -> TestModels.dense(2048)).toArray(Layer[]::new);
    layers[519] = TestModels.regression(2048);
    Path file = json(InputType.feedForward(2048), layers);
    JsonNode plan =
        new ObjectMapper()
            .readTree(run(true, "plan", "--model", file, "--np", 4, "--nodes", 2, "--json"));
    long bytes = 4 * 520 * 2049L * 2048;
    assertThat(plan.get("parameters").asLong()).isEqualTo(bytes / 4).isGreaterThan(1L << 31);
    assertThat(plan.findValuesAsText("strategy"))
        .containsExactly(
            "dp=4", "zero=1", "zero=2", "zero=3", "zero=3,shard=node", "tp=4", "pp=4,micro=4");
    assertThat(plan.findValues("updaterBytes"))
        .extracting(JsonNode::asLong)
        .containsExactly(2 * bytes, bytes / 2, bytes / 2, bytes / 2, bytes, bytes / 2, bytes / 2);
    assertThat(plan.at("/strategies/0/sentBytes").asLong()).isEqualTo(bytes * 3 / 2);
    assertThat(plan.at("/strategies/3/parameterBytes").asLong())
        .isEqualTo(bytes / 4 + 2 * bytes / 520);
    assertThat(plan.at("/strategies/6/sentBytes").asLong()).isEqualTo(2 * 128 * 2048 * 4);
  }

  @Test
  void planAsksForTheSizeOfAnImage() throws IOException {
    Layer convolution = new ConvolutionLayer.Builder(1, 1).nOut(10).build();
    Path file = json(InputType.convolutional(100, 100, 3), convolution, TestModels.softmax(2));
    assertThat(run(true, "plan", "--model", file, "--np", 2)).contains("?", "--input");
    assertThat(run(true, "plan", "--model", file, "--np", 2, "--input", "3x100x100"))
        .contains("38.4 MB")
        .doesNotContain("?");
    assertThat(run(false, "plan", "--model", file, "--np", 2, "--input", "3x"))
        .contains("CHANNELSxHEIGHTxWIDTH");
  }

  @Test
  void planReadsACheckpointItsExportAndJsonAsWindowsWritesIt() throws IOException {
    Path zip = folder.resolve("model.zip");
    assertThat(run(true, "export", CHECKPOINT, zip)).contains("step 12, epoch 3");
    Path json = json(InputType.feedForward(3), TestModels.dense(4), TestModels.softmax(2));
    String reordered = "{\"epochCount\": 3," + Files.readString(json).substring(1);
    Files.writeString(json, "\ufeff" + reordered.replace("\n", "\r\n"), UTF_16LE);
    assertThat(run(true, "plan", "--model", CHECKPOINT, "--np", 2))
        .startsWith("26 FLOAT parameters on 2 ranks")
        .isEqualTo(run(true, "plan", "--model", zip, "--np", 2))
        .isEqualTo(run(true, "plan", "--model", json, "--np", 2));
    Files.write(zip, Arrays.copyOf(Files.readAllBytes(zip), 100));
    assertThat(run(false, "plan", "--model", zip, "--np", 2))
        .contains("model.zip", "truncated")
        .hasLineCount(1);
  }

  @Test
  void planSaysInOneLineWhatIsWrongWithAFile() throws IOException {
    for (String text :
        new String[] {"", "{\"confs\": [", "{\"a\": 1}", "{\"confs\": [1]}", "[".repeat(100_000)}) {
      Path file = Files.writeString(folder.resolve("bad.json"), text);
      assertThat(run(false, "plan", "--model", file, "--np", 2))
          .contains("bad.json")
          .hasLineCount(1);
    }
    assertThat(run(false, "plan", "--model", folder.resolve("absent"), "--np", 2))
        .contains("no such file");
    assertThat(run(false, "plan", "--model", CHECKPOINT)).contains("--np N");
    assertThat(run(false, "plan", "--model", CHECKPOINT, "--np", 0)).contains("--np must be");
  }

  @Test
  void exportWritesWeightsInRowMajorOrder() throws IOException {
    Path file = folder.resolve("weights");
    run(true, "export", CHECKPOINT, file, "--safetensors");
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    int header = (int) bytes.getLong();
    assertThat(new ObjectMapper().readTree(bytes.array(), 8, header).get("0_W"))
        .hasToString("{\"dtype\":\"F32\",\"shape\":[3,4],\"data_offsets\":[0,48]}");
    float[] first = new float[5];
    bytes.position(8 + header).asFloatBuffer().get(first);
    assertThat(first).containsExactly(0, 3, 6, 9, 1);
    assertThat(run(false, "export", folder, file)).contains("There is no checkpoint in");
  }
}
