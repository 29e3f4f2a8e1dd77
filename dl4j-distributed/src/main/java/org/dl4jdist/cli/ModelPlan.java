package org.dl4jdist.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.pipeline.Stages;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.tensor.Split;
import org.dl4jdist.parallel.tensor.TensorPlan;
import org.dl4jdist.parallel.zero.Footprint;

/** A rank's memory and traffic under each strategy, from a model's configuration alone. */
final class ModelPlan {
  /** What a JVM with DL4J, ND4J's CPU backend and a group holds before any model. */
  private static final long RUNTIME_BYTES = 200_000_000;

  /** A layer's output is kept before its activation, after it, and as a gradient. */
  private static final int COPIES = 3;

  private final Network<?> network;
  private final UnitGraph graph;
  private final int ranks;
  private final int batch;
  private final long width;
  private final Map<String, Long> edges;
  private final List<Row> rows = new ArrayList<>();

  /** The rank that needs the most memory. */
  private record Row(String strategy, Footprint model, long activations, long sent) {
    long total() {
      return model.values() + model.gradients() + model.state() + activations + RUNTIME_BYTES;
    }
  }

  /**
   * Makes the plan.
   *
   * @param batch examples for each rank; every strategy works on the same global batch
   */
  ModelPlan(Network<?> network, int ranks, int nodes, int batch, List<String> inputs) {
    if (ranks < 1 || ranks > 1 << 16 || batch < 1) {
      throw new IllegalArgumentException("--np must be from 1 to 65536, and --batch at least 1");
    }
    if (nodes < 1 || ranks % nodes != 0) {
      throw new IllegalArgumentException("--nodes " + nodes + " does not divide --np " + ranks);
    }
    this.network = network;
    this.ranks = ranks;
    this.batch = batch;
    graph = network.graph();
    width = network.rules().type().width();
    edges = EdgeSizes.of(network, inputs).orElse(Map.of());
    rows.add(dataParallel("dp=" + ranks, 0, 1));
    IntStream.rangeClosed(1, 3)
        .forEach(stage -> rows.add(dataParallel("zero=" + stage, stage, ranks)));
    if (nodes > 1) {
      rows.add(dataParallel("zero=3,shard=node", 3, ranks / nodes));
    }
    int heads =
        TensorPlan.fewestHeads(graph, Map.of()).map(layer -> layer.getHeads()).orElse(ranks);
    if (ranks > 1 && ranks <= heads) {
      rows.add(tensorParallel());
    }
    if (ranks > 1 && ranks <= graph.nodes().size()) {
      rows.add(pipelineParallel());
    }
  }

  private Row dataParallel(String strategy, int stage, int shards) {
    Footprint model = Footprint.of(graph.units(), width, stage, shards, ranks / shards);
    return new Row(strategy, model, COPIES * bytesOf(outputs(graph.nodes()), batch), model.sent());
  }

  /**
   * A layer split by columns all-reduces its input's gradient, and one split by rows its output.
   */
  private Row tensorParallel() {
    TensorPlan plan = new TensorPlan(graph, ranks, Map.of());
    List<Node> split =
        graph.nodes().stream()
            .filter(node -> plan.splitOf(node.name()) != Split.REPLICATE)
            .toList();
    Footprint all = whole(graph.nodes());
    Footprint divided = whole(split);
    double others = (ranks - 1.0) / ranks;
    Footprint model =
        new Footprint(
            all.values() - (long) (divided.values() * others),
            all.gradients() - (long) (divided.gradients() * others),
            all.state() - (long) (divided.state() * others),
            0);
    Stream<String> reduced =
        split.stream()
            .map(
                node -> plan.splitOf(node.name()) == Split.ROW ? node.name() : node.inputs().get(0))
            .filter(edge -> !graph.inputs().contains(edge));
    long examples = (long) batch * ranks;
    return new Row(
        "tp=" + ranks,
        model,
        COPIES * bytesOf(outputs(graph.nodes()), examples),
        (long) (2 * others * bytesOf(reduced, examples)));
  }

  /** With one micro-batch for each stage, the first stage has all of the batch in flight. */
  private Row pipelineParallel() {
    List<List<Node>> stages = Stages.balanced(graph, ranks);
    long examples = (long) batch * ranks;
    List<Row> byStage = new ArrayList<>();
    for (int stage = 0; stage < ranks; stage++) {
      List<Node> nodes = stages.get(stage);
      byStage.add(
          new Row(
              "pp=" + ranks + ",micro=" + ranks,
              whole(nodes),
              COPIES * bytesOf(outputs(nodes), examples),
              bytesOf(
                  Stream.concat(crossing(stages, stage), crossing(stages, stage + 1)), examples)));
    }
    Row largest = byStage.stream().max(Comparator.comparingLong(Row::total)).orElseThrow();
    long sent = byStage.stream().mapToLong(Row::sent).max().orElseThrow();
    return new Row(largest.strategy, largest.model, largest.activations, sent);
  }

  /** The edges that are made before a stage and read in it or after it. */
  private static Stream<String> crossing(List<List<Node>> stages, int stage) {
    List<String> read =
        stages.stream()
            .skip(stage)
            .flatMap(List::stream)
            .flatMap(n -> n.inputs().stream())
            .toList();
    return stages.stream().limit(stage).flatMap(ModelPlan::outputs).filter(read::contains);
  }

  private Footprint whole(List<Node> nodes) {
    return Footprint.of(nodes.stream().map(Node::unit).toList(), width, 0, 1, 1);
  }

  private static Stream<String> outputs(List<Node> nodes) {
    return nodes.stream().map(Node::name);
  }

  private long bytesOf(Stream<String> names, long examples) {
    return names.mapToLong(name -> Math.max(0, edges.getOrDefault(name, 0L))).sum()
        * examples
        * width;
  }

  private long parameters() {
    return network.parameters().stream().mapToLong(Parameter::length).sum();
  }

  String text() {
    List<List<String>> table = new ArrayList<>();
    table.add(
        List.of(
            "strategy",
            "parameters",
            "gradients",
            "updater",
            "activations",
            "memory a rank",
            "sent a step"));
    for (Row row : rows) {
      boolean sendsActivations = row.strategy.matches("[tp]p=.*");
      table.add(
          List.of(
              row.strategy,
              megabytes(row.model.values()),
              megabytes(row.model.gradients()),
              megabytes(row.model.state()),
              edges.isEmpty() ? "?" : megabytes(row.activations),
              megabytes(row.total()),
              edges.isEmpty() && sendsActivations ? "?" : megabytes(row.sent)));
    }
    return String.format(
        Locale.ROOT,
        "%,d %s parameters on %d ranks, with %d examples a rank%n%n%s%nThese are predictions. Memory"
            + " includes %s for the JVM and ND4J.%n%s",
        parameters(),
        network.rules().type(),
        ranks,
        batch,
        Columns.aligned(table, table.get(0).size()),
        megabytes(RUNTIME_BYTES),
        edges.isEmpty()
            ? "To count activations, give one example's shape, as in --input 3x224x224.\n"
            : "");
  }

  private static String megabytes(long bytes) {
    return String.format(Locale.ROOT, "%,.1f MB", bytes / 1e6);
  }

  String json() {
    ObjectNode root = new ObjectMapper().createObjectNode();
    root.put("prediction", true)
        .put("parameters", parameters())
        .put("ranks", ranks)
        .put("batch", batch)
        .put("countsActivations", !edges.isEmpty());
    ArrayNode list = root.putArray("strategies");
    for (Row row : rows) {
      list.addObject()
          .put("strategy", row.strategy)
          .put("parameterBytes", row.model.values())
          .put("gradientBytes", row.model.gradients())
          .put("updaterBytes", row.model.state())
          .put("activationBytes", row.activations)
          .put("memoryBytes", row.total())
          .put("sentBytes", row.sent);
    }
    return root.toPrettyString() + "\n";
  }
}
