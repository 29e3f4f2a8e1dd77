package org.dl4jdist.report;

import java.util.List;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Rank;
import org.dl4jdist.report.RunReport.Stretch;

/** The HTML report. It has no script, and its policy forbids the browser to fetch anything. */
final class Page {
  private static final double MIB = 1 << 20;
  private static final int CHART_WIDTH = 320;
  private static final String HEAD =
      """
      <!doctype html>
      <html lang="en"><head><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy"
          content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <link rel="icon" href="data:,"><title>Training report</title>
      <style>
      body { font: 15px/1.5 sans-serif; color: #222; background: white; max-width: 960px;
        margin: 2em auto; padding: 0 1em }
      h1 { margin-bottom: 0 } h2 { font-size: 18px; margin: 1.4em 0 0 } p { color: #555; margin-top: .2em }
      svg { max-width: 100%; height: auto }
      dl, .charts { display: flex; flex-wrap: wrap }
      dl { gap: 10px } dl div { flex: 1; background: #f3f5f7; border-radius: 6px; padding: 8px 12px }
      dt { color: #555; font-size: 13px; white-space: nowrap } dd { margin: 0; font-size: 22px }
      .table { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-size: 14px }
      th, td { text-align: right; padding: 4px 8px; border-bottom: 1px solid #e3e3e3 }
      .slowest { font-weight: bold } .bar { display: flex; width: 200px; height: 14px }
      </style></head><body>
      <h1>Training report</h1>
      """;

  private final Markup html = new Markup().embed(HEAD);
  private final RunReport report;

  private Page(RunReport report) {
    this.report = report;
  }

  static String of(RunReport report) {
    var page = new Page(report);
    page.summary();
    page.charts();
    page.timeline();
    page.ranks();
    return page.html.add("</body></html>\n").toString();
  }

  private void summary() {
    List<Rank> ranks = report.ranks();
    List<Stretch> history = report.history();
    html.add("<p>Ranks: %d. Steps: %,d. ", ranks.size(), report.steps())
        .add("Examples: %,d. Strategy: ", report.examples())
        .add("%s.</p>\n<dl>", report.strategy().isEmpty() ? "data parallel" : report.strategy());
    String card = "<div><dt>%s</dt><dd>";
    String loss =
        history.isEmpty() ? "none" : Markup.number(history.get(history.size() - 1).loss());
    double overlap = ranks.stream().mapToDouble(Rank::overlap).average().orElse(0);
    double bubbles = ranks.stream().mapToDouble(Rank::bubbleShare).average().orElse(0);
    long memory = ranks.stream().mapToLong(Rank::residentBytes).max().orElse(0);
    html.add(card + "%s</dd></div>", "Last loss", loss)
        .add(card + "%,.0f</dd></div>", "Examples a second", report.examplesPerSecond())
        .add(card + "%,.0f MiB</dd></div>", "Memory of a rank", (double) memory / MIB)
        .add(card + "%.0f%%</dd></div>", "Overlap", 100 * overlap)
        .add(card + "%.0f%%</dd></div>", "Pipeline bubbles", 100 * bubbles)
        .add(card + "%d</dd></div></dl>\n", "Slowest rank", report.slowestRank().rank());
  }

  private void charts() {
    List<Stretch> run = report.history();
    html.add("<div class='charts'>")
        .embed(Chart.svg("Loss", CHART_WIDTH, run, Stretch::loss))
        .embed(Chart.svg("Examples a second", CHART_WIDTH, run, Stretch::examplesPerSecond))
        .embed(Chart.svg("Memory, MiB", CHART_WIDTH, run, at -> (double) at.residentBytes() / MIB))
        .add("</div>\n");
  }

  private void timeline() {
    html.add("<h2>The last steps</h2><p>Under each rank's work are its collectives in the")
        .add(" background. Point at a span for its layer and length.</p>\n")
        .embed(report.timelineSvg());
  }

  private void ranks() {
    html.add("<h2>Where the time went</h2><p>Milliseconds a step, over the whole run. The slowest")
        .add(" rank, in bold, is the one that waited least. Overlap is the share of its")
        .add(
            " communication during which a rank did not wait.</p>\n<div class='table'><table><tr>");
    for (String heading :
        "rank,,input,forward,backward,update,wait,bubble,step,overlap,MiB,heap".split(",", -1)) {
      html.add("<th>%s</th>", heading);
    }
    html.add("</tr>\n");
    int slowest = report.slowestRank().rank();
    report.ranks().forEach(rank -> row(rank, rank.rank() == slowest));
    html.add("</table></div>\n");
  }

  private void row(Rank rank, boolean slowest) {
    record Part(Activity activity, double seconds) {}
    List<Part> parts =
        List.of(
            new Part(Activity.INPUT, rank.input()),
            new Part(Activity.FORWARD, rank.forward()),
            new Part(Activity.BACKWARD, rank.backward()),
            new Part(Activity.UPDATE, rank.update()),
            new Part(Activity.WAIT, rank.waiting()),
            new Part(Activity.BUBBLE, rank.bubble()));
    html.add("<tr class='%s'><td>%d</td>", slowest ? "slowest" : "", rank.rank())
        .add("<td><div class='bar'>");
    for (Part part : parts) {
      double percent = rank.seconds() == 0 ? 0 : 100 * part.seconds / rank.seconds();
      html.add(
          "<i style='width:%.1f%%;background:%s'></i>", percent, Timeline.colour(part.activity));
    }
    html.add("</div></td>");
    double perStep = 1e3 / (double) Math.max(1, report.steps());
    parts.forEach(part -> html.add("<td>%.2f</td>", part.seconds * perStep));
    html.add("<td>%.2f</td><td>%.0f%%</td>", rank.seconds() * perStep, 100 * rank.overlap())
        .add("<td>%,.0f</td>", (double) rank.residentBytes() / MIB)
        .add("<td>%,.0f</td></tr>\n", (double) rank.heapBytes() / MIB);
  }
}
