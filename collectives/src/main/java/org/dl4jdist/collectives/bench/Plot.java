package org.dl4jdist.collectives.bench;

import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.dl4jdist.collectives.bench.Row.Result;

/** Draws bus bandwidth against size, for the table's first type, reduction and root. */
final class Plot {
  private static final int LEFT = 64;
  private static final int RIGHT = 690;
  private static final int TOP = 50;
  private static final int BOTTOM = 350;
  private static final int TICKS = 5;

  private final StringBuilder svg = new StringBuilder();
  private final List<Row> rows;
  private final int firstPower;
  private final int lastPower;
  private final double tick;

  private Plot(List<Row> rows) {
    this.rows = rows;
    var powers = rows.stream().mapToDouble(Plot::power).summaryStatistics();
    firstPower = (int) Math.floor(powers.getMin());
    lastPower = Math.max(firstPower + 1, (int) Math.ceil(powers.getMax()));
    double most = 1e-3;
    for (Row row : rows) {
      most = Math.max(most, row.busBandwidth(row.inPlace()));
      most = Math.max(most, row.busBandwidth(row.outOfPlace()));
    }
    double unit = Math.pow(10, Math.floor(Math.log10(most / TICKS)));
    tick = Math.ceil(most / TICKS / unit) * unit;
  }

  static String svg(List<Row> rows) {
    Shape shape = rows.get(0).shape();
    return new Plot(rows.stream().filter(row -> row.shape().equals(shape)).toList()).draw(shape);
  }

  private String draw(Shape shape) {
    add("<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 390' font-family='sans-serif'");
    add(" font-size='12'><rect width='720' height='390' fill='white'/>");
    add(
        "<text x='%d' y='28' font-size='15'>%s, %s, %d ranks: bus bandwidth in GB/s</text>",
        LEFT, Names.of(shape.operation()), Names.of(shape.type()), shape.ranks());
    for (int i = 0; i <= TICKS; i++) {
      add("<path d='M%d %.1fH%d' stroke='#ddd'/>", LEFT, y(i * tick), RIGHT);
      add(
          "<text x='%d' y='%.1f' text-anchor='end'>%.3g</text>",
          LEFT - 8, y(i * tick) + 4, i * tick);
    }
    for (int power = firstPower; power <= lastPower; power += (lastPower - firstPower) / 12 + 1) {
      String label =
          (1 << (power % 10)) + List.of(" B", " KiB", " MiB", " GiB", " TiB").get(power / 10);
      add("<text x='%.1f' y='%d' text-anchor='middle'>%s</text>", x(power), BOTTOM + 20, label);
    }
    line("out of place", "#0072b2", 0, Row::outOfPlace);
    line("in place", "#d55e00", 1, Row::inPlace);
    return svg.append("</svg>\n").toString();
  }

  private void line(String name, String colour, int place, Function<Row, Result> half) {
    add("<g fill='%s'><text x='%d' y='28'>%s</text>", colour, RIGHT - 140 + 90 * place, name);
    StringBuilder points = new StringBuilder();
    for (Row row : rows) {
      double x = x(power(row));
      double y = y(row.busBandwidth(half.apply(row)));
      add("<circle cx='%.1f' cy='%.1f' r='3'/>", x, y);
      points.append(String.format(Locale.ROOT, "%.1f,%.1f ", x, y));
    }
    add("</g><polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>", points, colour);
  }

  private static double power(Row row) {
    return Math.log((double) Math.max(1, row.size())) / Math.log(2);
  }

  private double x(double power) {
    return LEFT + (power - firstPower) / (lastPower - firstPower) * (RIGHT - LEFT);
  }

  private double y(double bandwidth) {
    return BOTTOM - bandwidth / (tick * TICKS) * (BOTTOM - TOP);
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
