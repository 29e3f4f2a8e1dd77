package org.dl4jdist.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.dl4jdist.report.RunReport.Activity.BACKWARD;
import static org.dl4jdist.report.RunReport.Activity.BUBBLE;
import static org.dl4jdist.report.RunReport.Activity.COMMUNICATION;
import static org.dl4jdist.report.RunReport.Activity.FORWARD;
import static org.dl4jdist.report.RunReport.Activity.INPUT;
import static org.dl4jdist.report.RunReport.Activity.WAIT;

import java.io.StringReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.dl4jdist.report.RunReport.Activity;
import org.dl4jdist.report.RunReport.Span;
import org.dl4jdist.report.RunReport.Stretch;
import org.junit.jupiter.api.Test;
import org.w3c.dom.Document;
import org.xml.sax.InputSource;

/** The arithmetic of a report, on made-up times. */
class RunLogTest {
  private static Span span(Activity activity, long start, long end) {
    return new Span(0, activity, "layer", 0, start, end);
  }

  /** Adds a step in which each rank did the given spans, and passes it through the wire format. */
  private static void add(RunLog log, double loss, StepRecord... ranks) {
    List<Delivery> deliveries = new ArrayList<>();
    for (StepRecord step : ranks) {
      long[] times = new long[StepRecord.TIMES];
      step.addTimesTo(times);
      byte[] bytes = new Delivery(List.of(step), times, 1, 1).encode();
      deliveries.add(Delivery.decode(bytes, deliveries.size()));
    }
    log.add(deliveries, new long[] {8}, new double[] {loss});
  }

  private static Document parse(String svg) throws Exception {
    return DocumentBuilderFactory.newInstance()
        .newDocumentBuilder()
        .parse(new InputSource(new StringReader(svg)));
  }

  @Test
  void innerSpansComeOffOuterOnesAndOverlapLeavesOutWaits() {
    List<Span> spans =
        List.of(
            span(INPUT, 1, 8),
            span(WAIT, 0, 10),
            span(WAIT, 15, 20),
            span(FORWARD, 10, 30),
            span(BUBBLE, 30, 40),
            span(BACKWARD, 40, 80),
            span(WAIT, 80, 85),
            span(COMMUNICATION, 50, 85),
            span(WAIT, 90, 100),
            span(COMMUNICATION, 70, 100));
    var log = new RunLog("", 2, 0);
    var idle = new StepRecord(0, 8, 10, 100, List.of(span(WAIT, 0, 90)));
    add(log, 1, idle, new StepRecord(0, 8, 10, 100, spans));

    RunReport.Rank rank = log.snapshot().report().slowestRank();
    assertThat(rank)
        .isEqualTo(
            new RunReport.Rank(1, 100e-9, 7e-9, 15e-9, 40e-9, 0, 23e-9, 10e-9, 50e-9, 35e-9, 1, 1));
    assertThat(rank.overlap()).isCloseTo(0.7, within(1e-12));
    assertThat(rank.bubbleShare()).isCloseTo(0.1, within(1e-12));
  }

  @Test
  void clocksThatDifferAndDriftAreAlignedAndSharedOnesLeftAlone() {
    var log = new RunLog("", 3, 0);
    for (int i = 0; i < 100; i++) {
      long now = i * 1_000L;
      var step = new StepRecord(now, now, now + 10, now + 900, List.of());
      var late = new StepRecord(now + 5, now + 5, now + 14, now + 900, List.of());
      add(log, 1, step, late, step.earlierBy(86_400_000_000_000L + 7L * i));
    }
    assertThat(log.snapshot().steps())
        .hasSize(100)
        .allSatisfy(
            step -> {
              long start = step.ranks().get(0).start();
              assertThat(step.ranks().get(1).start()).isEqualTo(start + 5);
              assertThat(step.ranks().get(2).start()).isCloseTo(start, within(10L));
            });
  }

  @Test
  void longRunKeepsItsLatestSpansAndEveryStepsLoss() {
    var log = new RunLog("", 1, 0);
    var step = new StepRecord(0, 0, 1, 10, Collections.nCopies(49, span(FORWARD, 1, 2)));
    for (int i = 1; i <= 5_000; i++) {
      add(log, i, step);
    }
    RunLog.Snapshot run = log.snapshot();
    assertThat(run.steps()).hasSize(RunLog.MAX_SPANS / 50);
    assertThat(run.steps().get(0).figures().lastStep()).isEqualTo(3_001);
    List<Stretch> history = run.report().history();
    assertThat(history).hasSizeBetween(History.MAX_STRETCHES / 2, History.MAX_STRETCHES);
    assertThat(history.stream().mapToDouble(part -> part.loss() * (double) part.steps()).sum())
        .isEqualTo(5_000 * 5_001 / 2.0);
    assertThat(run.report().examples()).isEqualTo(40_000);
  }

  @Test
  void namesStayTextAndDivergedLossesLeaveGaps() throws Exception {
    String name = "</title><script>alert('%s')</script>&\"\u00e9";
    var log = new RunLog(name, 1, 0);
    var spans = List.of(new Span(0, FORWARD, name + "\0", 0, 1, 5));
    var picture = new LossPicture(3);
    for (double loss : Arrays.asList(-1.0, Double.NaN, Double.POSITIVE_INFINITY, 1e300)) {
      add(log, loss, new StepRecord(0, 0, 1, 10, spans));
      picture.add(loss);
    }
    RunReport report = log.snapshot().report();

    assertThat(TraceJson.decode(TraceJson.encode(report))).isEqualTo(report);
    assertThat(parse(report.timelineSvg()).getElementsByTagName("title").item(0).getTextContent())
        .startsWith("forward: " + name + "?");
    assertThat(report.html()).contains("not finite").doesNotContain("<script", "NaN", "Infinity");
    assertThat(parse(picture.svg()).getDocumentElement().getTextContent()).contains("step 4 of 3");
    assertThat(new RunLog("", 2, 0).snapshot().report().html()).doesNotContain("NaN");
  }
}
