package org.dl4jdist.report;

import java.util.List;
import org.dl4jdist.report.RunReport.Stretch;

/** A loss curve over a progress bar. Internal: programs add a {@code notebook.LossCurve}. */
public final class LossPicture {
  private static final int WIDTH = 640;

  private final History history = new History();
  private final long planned;

  /** Starts the picture of a run of so many steps. */
  public LossPicture(long steps) {
    planned = steps;
  }

  /** Adds a step, and returns how many there are. */
  public long add(double loss) {
    return history.add(0, 0, loss, 0).lastStep();
  }

  /** Draws the steps so far, of which there is at least one. */
  public String svg() {
    List<Stretch> run = history.stretches();
    Stretch last = run.get(run.size() - 1);
    long steps = Math.max(planned, last.lastStep());
    Markup svg = Markup.svg(WIDTH, Chart.HEIGHT + 36, "Loss and progress");
    Chart.draw(svg, "Loss", WIDTH, run, Stretch::loss, steps);
    double length = WIDTH - Chart.LEFT - Chart.MARGIN;
    double done = length * (double) last.lastStep() / (double) steps;
    String bar = "<rect x='%d' y='%d' width='%.1f' height='8' rx='4' fill='%s'/>";
    return svg.add(bar, Chart.LEFT, Chart.HEIGHT + 2, length, "#e3e3e3")
        .add(bar, Chart.LEFT, Chart.HEIGHT + 2, done, "#009e73")
        .add("<text x='%d' y='%d'>", Chart.LEFT, Chart.HEIGHT + 28)
        .add("step %d of %d, loss %.4f</text></svg>\n", last.lastStep(), planned, last.loss())
        .toString();
  }
}
