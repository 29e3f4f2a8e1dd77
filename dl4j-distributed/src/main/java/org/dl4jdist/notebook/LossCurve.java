package org.dl4jdist.notebook;

import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.dl4jdist.report.LossPicture;
import org.dl4jdist.report.ProgressListener;

/**
 * Draws a live loss curve and progress bar in the notebook's cell, also from a rank of {@link
 * Ranks}. Outside a notebook it prints what a {@link ProgressListener} does.
 */
public final class LossCurve extends BaseTrainingListener {
  private static final long REDRAW_NANOS = 400_000_000;

  private final long steps;
  private final ProgressListener text;
  private final LossPicture curve;
  private final Kernel.Picture picture = new Kernel.Picture();
  private long drawn = System.nanoTime() - REDRAW_NANOS;
  private boolean stale;

  /** Creates a listener for a run of so many steps: the batches in an epoch, times the epochs. */
  public LossCurve(long steps) {
    this.steps = steps;
    text = new ProgressListener(steps);
    curve = new LossPicture(steps);
  }

  @Override
  public void iterationDone(Model model, int iteration, int epoch) {
    if (!Kernel.isPresent()) {
      text.iterationDone(model, iteration, epoch);
      return;
    }
    stale = true;
    if (curve.add(model.score()) == steps || System.nanoTime() - drawn >= REDRAW_NANOS) {
      draw();
    }
  }

  @Override
  public void onEpochEnd(Model model) {
    if (stale) {
      draw();
    }
  }

  private void draw() {
    picture.show(curve.svg());
    drawn = System.nanoTime();
    stale = false;
  }
}
