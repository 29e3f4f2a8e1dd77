package org.dl4jdist.cli;

import java.util.List;

/** Lays rows of text out as a table. Rows may differ in length. */
final class Columns {
  private Columns() {}

  static String left(List<List<String>> rows) {
    return aligned(rows, 0);
  }

  /** Aligns the first {@code numbers} columns to the right, and the others to the left. */
  static String aligned(List<List<String>> rows, int numbers) {
    int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
    for (List<String> row : rows) {
      for (int column = 0; column < row.size(); column++) {
        widths[column] = Math.max(widths[column], row.get(column).length());
      }
    }
    StringBuilder table = new StringBuilder();
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int column = 0; column < row.size(); column++) {
        String cell = row.get(column);
        String padding = " ".repeat(widths[column] - cell.length());
        line.append(column < numbers ? padding + cell : cell + padding).append("  ");
      }
      table.append(line.toString().stripTrailing()).append('\n');
    }
    return table.toString();
  }
}
