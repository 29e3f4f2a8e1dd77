package org.dl4jdist.report;

import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.dl4jdist.report.RunReport.Stretch;

/** Draws one figure against the steps of a run. */
final class Chart {
  static final int HEIGHT = 220;
  static final int LEFT = 56;
  static final int MARGIN = 20;

  private static final int TOP = 32;
  private static final int BOTTOM = HEIGHT - 28;

  private Chart() {}

  static String svg(String title, int width, List<Stretch> run, ToDoubleFunction<Stretch> figure) {
    Markup svg = Markup.svg(width, HEIGHT, title);
    draw(svg, title, width, run, figure, run.isEmpty() ? 1 : run.get(run.size() - 1).lastStep());
    return svg.add("</svg>\n").toString();
  }

  /** Leaves a gap in the line where the figure is not finite, as a diverged loss is not. */
  static void draw(
      Markup svg,
      String title,
      int width,
      List<Stretch> run,
      ToDoubleFunction<Stretch> figure,
      long steps) {
    DoubleSummaryStatistics range =
        run.stream().mapToDouble(figure).filter(Double::isFinite).summaryStatistics();
    List<Double> ticks = Markup.ticks(Math.min(0, range.getMin()), Math.max(0, range.getMax()));
    double low = ticks.get(0);
    double perUnit = (BOTTOM - TOP) / (ticks.get(ticks.size() - 1) - low);
    double perStep = (width - MARGIN - LEFT) / (double) steps;
    String gaps = range.getCount() < run.size() ? " (not finite in some steps)" : "";
    svg.add("<text x='%d' y='18' font-size='14'>%s%s</text>", LEFT, title, gaps);
    for (double tick : ticks) {
      double y = BOTTOM - (tick - low) * perUnit;
      svg.add("<path d='M%d %.1fH%d' stroke='#e3e3e3'/>", LEFT, y, width - MARGIN)
          .add("<text x='%d' y='%.1f' text-anchor='end'>", LEFT - 6, y + 4)
          .add("%s</text>\n", Markup.number(tick));
    }
    for (double tick : Markup.ticks(0, (double) Math.max(5, steps))) {
      if (tick <= (double) steps) {
        svg.add("<text x='%.1f' y='%d' text-anchor='middle'>", LEFT + tick * perStep, BOTTOM + 18)
            .add("%s</text>", tick == 0 ? "step" : Markup.number(tick));
      }
    }
    svg.add("<path fill='none' stroke='#0072b2' stroke-width='1.6' stroke-linecap='round' d='");
    boolean penDown = false;
    for (Stretch stretch : run) {
      double y = BOTTOM - (figure.applyAsDouble(stretch) - low) * perUnit;
      if (Double.isFinite(y)) {
        double x = LEFT + (double) stretch.lastStep() * perStep;
        svg.add(penDown ? "L%.1f %.1f" : "M%.1f %.1fh0", x, y);
      }
      penDown = Double.isFinite(y);
    }
    svg.add("'/>\n");
  }
}
