package org.dl4jdist.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.Strategy;
import org.dl4jdist.group.LocalRanks;
import org.dl4jdist.launch.CommandRun;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

class TraceTest {
  private static final String NAME = "<b>\"hidden\"\\";
  private static final LocalRanks TWO = LocalRanks.of(2).within(Duration.ofMinutes(5));

  @TempDir Path folder;

  private static MultiLayerNetwork network() {
    return new MultiLayerNetwork(
        new NeuralNetConfiguration.Builder()
            .seed(1)
            .list(
                new DenseLayer.Builder().name(NAME).nIn(4).nOut(4).build(),
                new DenseLayer.Builder().nIn(4).nOut(4).build(),
                new OutputLayer.Builder().nIn(4).nOut(4).activation(Activation.SOFTMAX).build())
            .build());
  }

  private static DataSet batch() {
    return new DataSet(Nd4j.eye(4), Nd4j.eye(4));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "dp=2|communication",
        "zero=3|communication",
        "tp=2|communication",
        "pp=2,micro=2|bubble"
      })
  void oneFileHoldsEveryRanksSpansAndTheFigures(String strategy, String expected)
      throws IOException {
    Path file = folder.resolve("run.json");
    List<RunReport> reports =
        TWO.with("DL4J_DIST_TRACE", rank -> rank == 0 ? file.toString() : "")
            .call(
                world -> {
                  try (var model =
                      DistributedModel.wrap(network(), world, Strategy.parse(strategy))) {
                    model.fit(new ExistingDataSetIterator(Collections.nCopies(17, batch())), 2);
                    model.output(Nd4j.eye(4));
                    model.fit(batch());
                    RunReport report = model.report();
                    assertThat(report.history().get(34).loss()).isEqualTo(model.score());
                    return report;
                  }
                });

    RunReport report = RunReport.read(file);
    assertThat(reports).containsExactly(report, report);
    assertThat(report.steps()).isEqualTo(35);
    assertThat(report.examples()).isEqualTo(140);
    assertThat(report.ranks())
        .allSatisfy(
            rank -> {
              assertThat(rank.forward() + rank.backward() + rank.waiting() + rank.bubble())
                  .isPositive()
                  .isLessThan(rank.seconds());
              assertThat(rank.overlap()).isBetween(0.0, 1.0);
              assertThat(rank.residentBytes()).isPositive();
            });
    assertThat(report.timeline()).anyMatch(span -> span.name().equals(NAME));
    assertThat(folder.resolve("run.html")).hasContent(report.html());
    assertThat(folder.toFile().list()).hasSize(2);
    assertThat(categoriesOfNestedEvents(file).values())
        .hasSize(2)
        .allSatisfy(seen -> assertThat(seen).contains("forward", "backward", "update", expected));
  }

  /** Returns each process's categories, and checks that the spans on each thread nest. */
  private static Map<Integer, Set<String>> categoriesOfNestedEvents(Path file) throws IOException {
    Map<Integer, Set<String>> categories = new HashMap<>();
    Map<Integer, Deque<Long>> open = new HashMap<>();
    for (JsonNode event : new ObjectMapper().readTree(file.toFile()).get("traceEvents")) {
      if (event.get("ph").asText().equals("X")) {
        categories
            .computeIfAbsent(event.get("pid").asInt(), pid -> new HashSet<>())
            .add(event.get("cat").asText());
        long start = Math.round(event.get("ts").asDouble() * 1e3);
        long end = start + Math.round(event.get("dur").asDouble() * 1e3);
        Deque<Long> ends = open.computeIfAbsent(event.get("tid").asInt(), t -> new ArrayDeque<>());
        ends.removeIf(earlier -> earlier <= start);
        assertThat(ends).allMatch(outer -> outer >= end);
        ends.push(end);
      }
    }
    return categories;
  }

  @Test
  void pathThatCannotBeWrittenFailsOnEveryRankAndTrainingGoesOn() throws Exception {
    Path missing = folder.resolve("missing/run.json");
    TWO.run(
        world -> {
          try (var model = DistributedModel.wrap(network(), world)) {
            for (Path path : List.of(missing, folder, folder.resolve("run.html"))) {
              assertThatThrownBy(() -> model.trace(path))
                  .isInstanceOf(IOException.class)
                  .hasMessageContaining("Cannot write the trace to " + path);
            }
            assertThatThrownBy(model::report).hasMessageContaining("Nothing is traced");
            model.trace();
            model.fit(batch());
            assertThat(model.report().steps()).isOne();
          }
        });
    assertThatThrownBy(
            () ->
                TWO.with("DL4J_DIST_TRACE", missing.toString())
                    .run(world -> DistributedModel.wrap(network(), world)))
        .hasMessageContaining("there is no directory");

    assertThat(folder).isEmptyDirectory();

    var run = CommandRun.run(folder, "run", "-n", "2", "--trace", missing.toString(), "Absent");
    assertThat(run.status()).isNotZero();
    assertThat(run.err()).contains("Cannot write the trace to " + missing);
  }

  @Test
  void failedRunLeavesTheTracesOfBothItsModels() throws IOException {
    assertThatThrownBy(
            () ->
                TWO.with("DL4J_DIST_TRACE", folder.resolve("run.json").toString())
                    .run(
                        world -> {
                          try (var first = DistributedModel.wrap(network(), world);
                              var second = DistributedModel.wrap(network(), world)) {
                            first.fit(batch());
                            second.fit(batch());
                            second.fit(batch());
                            world.barrier();
                            world.abort(new IllegalStateException("given up"));
                            first.fit(batch());
                          }
                        }))
        .hasMessageContaining("given up");
    assertThat(RunReport.read(folder.resolve("run.json")).steps()).isOne();
    assertThat(RunReport.read(folder.resolve("run-2.json")).steps()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "''|not a trace",
        "[1]|not a trace",
        "{\"dl4jDistributed\":{\"version\":1|not a trace",
        "{\"dl4jDistributed\":{\"report\":{\"ranks\":[{}]}}}|not a trace",
        "{\"dl4jDistributed\":{\"version\":2}}|later release"
      })
  void otherFilesAreRefused(String content, String reason) throws IOException {
    Path file = Files.writeString(folder.resolve("other.json"), content);
    assertThatThrownBy(() -> RunReport.read(file))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(reason);
  }
}
