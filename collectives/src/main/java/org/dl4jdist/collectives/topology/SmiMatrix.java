package org.dl4jdist.collectives.topology;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.dl4jdist.collectives.settings.Log;

/**
 * The output of {@code nvidia-smi topo -m}, as pasted from a terminal: with any white space, colour
 * codes, and other lines above and below.
 */
record SmiMatrix(List<Row> rows) {
  /** The escape character is often lost in pasting, which leaves the rest of the code behind. */
  private static final Pattern COLOUR =
      Pattern.compile("(?:[\\e\\u241B\\uFFFD]|\\^\\[)?\\[[0-9;]{0,20}m");

  private static final Pattern SPACE = Pattern.compile("[\\h\\v]+");
  private static final Pattern GPU = Pattern.compile("GPU\\d+");
  private static final Pattern CELL = Pattern.compile("X|NV[1-9]\\d?|PIX|PXB|PHB|NODE|SYS|SOC");
  private static final List<String> AFFINITY_HEADINGS = List.of("CPU", "NUMA", "GPU");

  /**
   * One device.
   *
   * @param name a NIC's is from the legend, if there is one
   * @param cpus 0 if not stated
   * @param numaNode -1 if not stated
   */
  record Row(String name, boolean isGpu, List<String> cells, BigInteger cpus, int numaNode) {
    int nvlinks(int column) {
      return cells.get(column).startsWith("NV")
          ? Integer.parseInt(cells.get(column).substring(2))
          : 0;
    }

    PathType path(int column) {
      return switch (cells.get(column)) {
        case "X" -> PathType.LOC;
        case "SOC" -> PathType.SYS;
        default -> nvlinks(column) > 0 ? PathType.NVL : PathType.valueOf(cells.get(column));
      };
    }
  }

  private record Line(int number, List<String> words) {
    boolean isHeader() {
      return words.get(0).equals("GPU0") && (words.size() == 1 || !words.get(1).equals("X"));
    }

    TopologyException problem(String what) {
      return TopologyException.at(number, what);
    }
  }

  static SmiMatrix parse(String text) {
    List<Line> lines = lines(text);
    int start = 0;
    while (start < lines.size() && !lines.get(start).isHeader()) {
      start++;
    }
    if (start == lines.size()) {
      throw TopologyException.at(
          1,
          "expected NCCL's XML, which starts with <system>, or the output of nvidia-smi topo -m,"
              + " whose header starts with GPU0");
    }
    Line header = lines.get(start);
    List<String> columns =
        header.words.stream().takeWhile(word -> !AFFINITY_HEADINGS.contains(word)).toList();
    long gpus = columns.stream().filter(GPU.asMatchPredicate()).count();
    if (gpus > Topology.MAX_GPUS || columns.size() - gpus > Topology.MAX_PORTS) {
      throw header.problem(
          "the header goes past the limit of "
              + Topology.MAX_GPUS
              + " GPUs or "
              + Topology.MAX_PORTS
              + " NICs");
    }
    List<Line> below = lines.subList(start + 1, lines.size());
    Map<String, String> legend = new HashMap<>();
    for (Line line : below) {
      if (line.words.size() == 2 && line.words.get(0).matches("NIC\\d+:")) {
        legend.put(line.words.get(0).replace(":", ""), line.words.get(1));
      }
    }
    List<Row> rows = new ArrayList<>();
    for (String column : columns) {
      if (rows.size() == below.size()) {
        throw lines
            .get(lines.size() - 1)
            .problem("the matrix ends before the row of " + Log.printable(column));
      }
      rows.add(row(below.get(rows.size()), columns, rows, legend.getOrDefault(column, column)));
    }
    for (Line line : below.subList(rows.size(), below.size())) {
      if (line.words.size() > 1 && CELL.matcher(line.words.get(1)).matches()) {
        throw line.problem(
            "this row is not in the header on line " + header.number + "; give one matrix");
      }
    }
    return new SmiMatrix(rows);
  }

  /** Returns the lines that are not blank. */
  private static List<Line> lines(String text) {
    List<Line> lines = new ArrayList<>();
    int number = 0;
    for (String line : COLOUR.matcher(text).replaceAll("").lines().toList()) {
      number++;
      List<String> words =
          Arrays.stream(SPACE.split(line, -1)).filter(word -> !word.isEmpty()).toList();
      if (!words.isEmpty()) {
        lines.add(new Line(number, words));
      }
    }
    return lines;
  }

  private static Row row(Line line, List<String> columns, List<Row> above, String name) {
    int index = above.size();
    String label = Log.printable(columns.get(index));
    if (!line.words.get(0).equals(columns.get(index))) {
      throw line.problem(
          "expected the row of " + label + ", not '" + Log.printable(line.words.get(0)) + "'");
    }
    if (line.words.size() <= columns.size()) {
      throw line.problem(
          label + " has " + (line.words.size() - 1) + " cells, and the header " + columns.size());
    }
    List<String> cells = line.words.subList(1, columns.size() + 1);
    for (int column = 0; column < cells.size(); column++) {
      String cell = cells.get(column);
      String where =
          label + " to " + Log.printable(columns.get(column)) + " is '" + Log.printable(cell) + "'";
      if (!CELL.matcher(cell).matches() || cell.equals("X") != (column == index)) {
        throw line.problem(
            where + "; expected " + (column == index ? "X" : "NV#, PIX, PXB, PHB, NODE or SYS"));
      }
      if (column < index && !cell.equals(above.get(column).cells.get(index))) {
        throw line.problem(
            where + ", but the other way it is " + above.get(column).cells.get(index));
      }
    }
    List<String> affinity = line.words.subList(columns.size() + 1, line.words.size());
    boolean hasNode = affinity.size() > 1 && affinity.get(1).matches("\\d{1,3}");
    return new Row(
        name,
        GPU.matcher(columns.get(index)).matches(),
        cells,
        affinity.isEmpty() ? BigInteger.ZERO : cpus(line, affinity.get(0)),
        hasNode ? Integer.parseInt(affinity.get(1)) : -1);
  }

  private static BigInteger cpus(Line line, String list) {
    try {
      // Some versions cut a long list short to fit the column.
      return list.equals("N/A")
          ? BigInteger.ZERO
          : NumaNode.parseList(list.replaceFirst("[,-]$", ""));
    } catch (NumberFormatException e) {
      throw line.problem(
          "the CPU affinity is '" + Log.printable(list) + "'; expected a list such as 0-11,24-35");
    }
  }
}
