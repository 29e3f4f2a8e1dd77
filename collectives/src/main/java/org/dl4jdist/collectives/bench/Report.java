package org.dl4jdist.collectives.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.bench.Row.Result;

/** nccl-tests' table, printed row by row, and its JSON. Scripts that read those can read these. */
final class Report {
  private static final String LEFT = "%11s  %12s  %8s  %6s  %6s";
  private static final String HALF = "  %9s  %6s  %6s  %6s";

  private final BenchOptions options;
  private final PrintWriter out;
  private final int ranks;
  private final List<Row> rows = new ArrayList<>();

  /** Prints the heading. */
  Report(BenchOptions options, Communicator world, PrintWriter out) {
    this.options = options;
    this.out = out;
    ranks = world.size();
    print(
        "# %s nRanks %d device %s warmup iters: %d iters: %d agg iters: %d validation: %d%n#%n",
        Names.of(options.operation()),
        ranks,
        options.memory().name(),
        options.warmups,
        options.iterations,
        options.aggregated,
        options.checks);
    print("#%75s%33s%n", "out-of-place", "in-place");
    print("#" + LEFT, "size", "count", "type", "redop", "root");
    print("%s%n", HALF.formatted("time", "algbw", "busbw", "#wrong").repeat(2));
    print("#" + LEFT, "(B)", "(elements)", "", "", "");
    print("%s%n", HALF.formatted("(us)", "(GB/s)", "(GB/s)", "").repeat(2).stripTrailing());
  }

  void add(Row row) {
    rows.add(row);
    Shape shape = row.shape();
    print(
        " " + LEFT, row.size(), row.count(), Names.of(shape.type()), row.reduction(), shape.root());
    for (Result half : List.of(row.outOfPlace(), row.inPlace())) {
      print(
          "  %9.2f  %6.2f  %6.2f  %6s",
          half.micros(),
          row.algorithmBandwidth(half),
          row.busBandwidth(half),
          half.wrong().isPresent() ? Long.toString(half.wrong().getAsLong()) : "N/A");
    }
    print("%n");
  }

  /** Prints the totals, and returns the number of wrong elements. */
  long finish() {
    print("# Out of bounds values : %d %s%n", wrong(), wrong() == 0 ? "OK" : "FAILED");
    print("# Avg bus bandwidth    : %.4f%n#%n", averageBusBandwidth());
    return wrong();
  }

  void writeFiles() throws IOException {
    if (options.json != null) {
      Files.writeString(options.json, json().toPrettyString() + "\n");
    }
    if (options.plot != null) {
      Files.writeString(options.plot, Plot.svg(rows));
    }
  }

  private ObjectNode json() {
    ObjectNode root = new ObjectMapper().createObjectNode().put("version", 1);
    root.putObject("config")
        .put("collective", Names.of(options.operation()))
        .put("nranks", ranks)
        .put("device", options.memory().name())
        .put("warmup_iters", options.warmups)
        .put("iterations", options.iterations)
        .put("aggregated_iterations", options.aggregated)
        .put("validation", options.checks);
    ArrayNode results = root.putArray("results");
    for (Row row : rows) {
      ObjectNode result =
          results
              .addObject()
              .put("size", row.size())
              .put("count", row.count())
              .put("type", Names.of(row.shape().type()))
              .put("redop", row.reduction())
              .put("root", row.shape().root());
      put(result.putObject("out_of_place"), row, row.outOfPlace());
      put(result.putObject("in_place"), row, row.inPlace());
    }
    root.putObject("out_of_bounds").put("count", wrong()).put("okay", wrong() == 0);
    root.putObject("average_bus_bandwidth").put("bandwidth", averageBusBandwidth());
    return root;
  }

  private static void put(ObjectNode node, Row row, Result half) {
    node.put("time", half.micros())
        .put("alg_bw", row.algorithmBandwidth(half))
        .put("bus_bw", row.busBandwidth(half))
        .putNull("nwrong");
    half.wrong().ifPresent(wrong -> node.put("nwrong", wrong));
  }

  private long wrong() {
    return rows.stream().mapToLong(Row::wrong).sum();
  }

  private double averageBusBandwidth() {
    return rows.stream()
        .mapToDouble(
            row -> (row.busBandwidth(row.outOfPlace()) + row.busBandwidth(row.inPlace())) / 2)
        .average()
        .orElse(0);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private void print(String format, Object... values) {
    out.format(Locale.ROOT, format, values).flush();
  }
}
