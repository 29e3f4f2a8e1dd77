package org.dl4jdist.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Choice;
import org.dl4jdist.collectives.algorithm.Place;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.Topology;

/** What the planner would choose for each size of one collective, on many copies of a machine. */
final class NetworkPlan {
  static final int MAX_NODES = 16_384;

  /** From 8 bytes to 8 GiB, by factors of 4. */
  private static final List<Long> SIZES =
      LongStream.range(0, 16).map(i -> 8L << (2 * i)).boxed().toList();

  private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB");

  private final Topology topology;
  private final int nodes;
  private final int ranks;
  private final Operation operation;
  private final Planner planner;

  NetworkPlan(Topology topology, int nodes, String operationName, Settings settings) {
    if (nodes < 1 || nodes > MAX_NODES) {
      throw new IllegalArgumentException(
          "--nodes must be from 1 to " + MAX_NODES + ", not " + nodes);
    }
    if (topology.gpus().isEmpty()) {
      throw new IllegalArgumentException(
          "the topology has no GPU, and a plan puts one rank on each");
    }
    this.topology = topology;
    this.nodes = nodes;
    operation = collective(operationName);
    String machine = topology.toXml();
    List<Place> places = new ArrayList<>();
    for (int node = 0; node < nodes; node++) {
      for (Gpu gpu : topology.gpus()) {
        places.add(new Place("node" + node, true, -1, gpu.busId(), machine));
      }
    }
    ranks = places.size();
    planner = new Planner(places, 0, settings);
  }

  private static Operation collective(String name) {
    List<Operation> valid =
        Arrays.stream(Operation.values()).filter(op -> !op.isPointToPoint()).toList();
    String key = name.replaceAll("[-_]", "");
    return valid.stream()
        .filter(op -> op.label().replace("_", "").equalsIgnoreCase(key))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "--collective is '"
                        + Log.printable(name)
                        + "'; the valid values are "
                        + String.join(", ", valid.stream().map(Operation::label).toList())));
  }

  String text() {
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of("size", "predicted us", "algbw GB/s", "channels", "algorithm", "protocol", "why"));
    for (long bytes : sizes()) {
      Choice choice = planner.choose(operation, bytes, false);
      int unit = Math.max(0, 63 - Long.numberOfLeadingZeros(bytes)) / 10;
      rows.add(
          List.of(
              (bytes >> (10 * unit)) + " " + UNITS.get(unit),
              String.format(Locale.ROOT, "%.1f", choice.micros()),
              ranks == 1 ? "-" : String.format(Locale.ROOT, "%.2f", bytes / choice.micros() / 1000),
              Integer.toString(choice.channels()),
              choice.algorithm().label(),
              choice.protocol().label(),
              choice.reason()));
    }
    return operation.label()
        + " on "
        + TopologyReport.count(ranks, "rank")
        + ": "
        + TopologyReport.count(nodes, "node")
        + " of "
        + TopologyReport.summary(topology)
        + "\nA prediction of the cost model, not a measurement.\n"
        + assumptions()
        + "\n"
        + Columns.aligned(rows, 4);
  }

  private String assumptions() {
    boolean noNvlinks =
        topology.gpus().size() > 1 && topology.gpus().stream().allMatch(gpu -> gpu.nvlinks() == 0);
    return (noNvlinks ? "The topology states no NVLinks, so the plan uses PCIe.\n" : "")
        + (nodes > 1 && topology.ports().isEmpty()
            ? "It states no NIC, so one of 100 Gbit/s is assumed.\n"
            : "");
  }

  String json() {
    ObjectNode root = new ObjectMapper().createObjectNode();
    root.put("prediction", true)
        .put("collective", operation.label())
        .put("nodes", nodes)
        .put("ranks", ranks);
    ArrayNode list = root.putArray("sizes");
    for (long bytes : sizes()) {
      Choice choice = planner.choose(operation, bytes, false);
      list.addObject()
          .put("bytes", bytes)
          .put("algorithm", choice.algorithm().label())
          .put("protocol", choice.protocol().label())
          .put("channels", choice.channels())
          .put("predictedMicros", choice.micros())
          .put("reason", choice.reason());
    }
    return root.toPrettyString() + "\n";
  }

  private List<Long> sizes() {
    return operation == Operation.BARRIER ? List.of(0L) : SIZES;
  }
}
