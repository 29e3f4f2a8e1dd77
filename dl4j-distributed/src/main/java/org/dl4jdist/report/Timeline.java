package org.dl4jdist.report;

import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Span;

/** Draws a row for each rank: its own work, and under that the collectives in the background. */
final class Timeline {
  private static final int WIDTH = 960;
  private static final int LEFT = 64;
  private static final int RIGHT = WIDTH - 24;
  private static final int TOP = 34;
  private static final int WORK = 22;
  private static final int BACKGROUND = 7;
  private static final int ROW = WORK + BACKGROUND + 13;

  private Timeline() {}

  /** Okabe and Ito's palette, which readers who are colour-blind can tell apart. */
  static String colour(Activity activity) {
    return switch (activity) {
      case INPUT -> "#f0e442";
      case FORWARD -> "#56b4e9";
      case BACKWARD -> "#0072b2";
      case UPDATE -> "#009e73";
      case COMMUNICATION -> "#cc79a7";
      case WAIT -> "#d55e00";
      case BUBBLE -> "#c8c8c8";
    };
  }

  private static String word(Activity activity) {
    return activity.name().toLowerCase(Locale.ROOT);
  }

  static String svg(RunReport report) {
    int bottom = TOP + ROW * report.ranks().size();
    Markup svg = Markup.svg(WIDTH, bottom + 22, "Timeline of the last steps");
    int x = LEFT;
    for (Activity activity : Activity.values()) {
      svg.add("<rect x='%d' y='8' width='12' height='12' fill='%s'/>", x, colour(activity))
          .add("<text x='%d' y='18'>%s</text>\n", x + 16, word(activity));
      x += 36 + 7 * word(activity).length();
    }
    List<Span> spans = report.timeline();
    long from = spans.stream().mapToLong(Span::startNanos).min().orElse(0);
    long to = spans.stream().mapToLong(Span::endNanos).max().orElse(0);
    double millis = Math.max(1e-3, (double) (to - from) / 1e6);
    double perMilli = (RIGHT - LEFT) / millis;
    for (double tick : Markup.ticks(0, millis)) {
      if (tick <= millis) {
        svg.add("<path d='M%.1f %dV%d' stroke='#e3e3e3'/>", LEFT + tick * perMilli, TOP - 4, bottom)
            .add("<text x='%.1f' y='%d' text-anchor='middle'>", LEFT + tick * perMilli, bottom + 14)
            .add("%s ms</text>\n", Markup.number(tick));
      }
    }
    for (int rank = 0; rank < report.ranks().size(); rank++) {
      svg.add("<text x='4' y='%d'>rank %d</text>", TOP + rank * ROW + 15, rank);
    }
    // An inner span starts later, and so is painted over its outer one.
    for (Span span : spans.stream().sorted(Comparator.comparingLong(Span::startNanos)).toList()) {
      draw(svg, span, LEFT + (double) (span.startNanos() - from) / 1e6 * perMilli, perMilli);
    }
    return svg.add("</svg>\n").toString();
  }

  private static void draw(Markup svg, Span span, double x, double perMilli) {
    boolean background = span.activity() == Activity.COMMUNICATION;
    double millis = (double) (span.endNanos() - span.startNanos()) / 1e6;
    int y = TOP + span.rank() * ROW + (background ? WORK + 1 : 0);
    String micro = span.micro() < 0 ? "" : ", micro-batch " + span.micro();
    svg.add("<rect x='%.1f' y='%d' width='%.1f'", x, y, Math.max(0.2, millis * perMilli))
        .add(" height='%d' fill='%s'>", background ? BACKGROUND : WORK, colour(span.activity()))
        .add("<title>%s: %s%s, %.2f ms</title>", word(span.activity()), span.name(), micro, millis)
        .add("</rect>\n");
  }
}
