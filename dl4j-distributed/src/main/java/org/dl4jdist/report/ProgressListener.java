package org.dl4jdist.report;

import java.io.PrintStream;
import java.util.Locale;
import java.util.function.LongSupplier;
import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.optimize.api.BaseTrainingListener;
import org.jspecify.annotations.Nullable;

/**
 * Shows the loss and the samples a second on standard output: as a bar on a terminal, and otherwise
 * as a line for each tenth of the steps, or each minute. Like any listener it fires on rank 0
 * alone, with the figures of all ranks. It also works on a plain DL4J network.
 */
public final class ProgressListener extends BaseTrainingListener implements AutoCloseable {
  private static final int LINES = 10;
  private static final int BAR_WIDTH = 79;
  private static final long BAR_NANOS = 250_000_000L;
  private static final long LINE_NANOS = 60_000_000_000L;

  private final long steps;
  private final PrintStream out;
  private final boolean terminal;
  private final LongSupplier clock;
  private @Nullable ProgressBar bar;
  private long step;

  // What has happened since the figures were last shown.
  private long since;
  private long samples;
  private double loss;

  /** Creates a listener for a run of so many steps: the batches in an epoch, times the epochs. */
  @SuppressWarnings("SystemConsoleNull") // It tells a terminal on every JDK but 22 to 24.
  public ProgressListener(long steps) {
    this(steps, System.out, System.console() != null, System::nanoTime);
  }

  ProgressListener(long steps, PrintStream out, boolean terminal, LongSupplier clock) {
    if (steps < 1) {
      throw new IllegalArgumentException("A run has at least one step, not " + steps);
    }
    this.steps = steps;
    this.out = out;
    this.terminal = terminal;
    this.clock = clock;
    since = clock.getAsLong();
  }

  @Override
  public void iterationDone(Model model, int iteration, int epoch) {
    step++;
    int batch = model.batchSize();
    samples += batch;
    loss += model.score() * batch;
    long nanos = Math.max(1, clock.getAsLong() - since);
    boolean tenth = step * LINES / steps > (step - 1) * LINES / steps;
    if (tenth || nanos >= (terminal ? BAR_NANOS : LINE_NANOS)) {
      show(
          String.format(
              Locale.ROOT, "loss %.4f, %.0f samples/s", loss / samples, samples * 1e9 / nanos));
      since += nanos;
      samples = 0;
      loss = 0;
    }
  }

  private void show(String figures) {
    if (!terminal || step > steps) {
      out.println("step " + step + "/" + steps + ": " + figures);
      return;
    }
    if (bar == null) {
      bar =
          new ProgressBarBuilder()
              .setInitialMax(steps)
              .setStyle(ProgressBarStyle.ASCII)
              .setUpdateIntervalMillis((int) (BAR_NANOS / 1_000_000))
              .setMaxRenderedLength(BAR_WIDTH)
              .setConsumer(new DelegatingProgressBarConsumer(this::draw, BAR_WIDTH))
              .build();
    }
    bar.stepTo(step).setExtraMessage(figures);
    if (step == steps) {
      close();
    }
  }

  private void draw(String line) {
    out.print("\r" + line);
    out.flush();
  }

  /** Ends the bar's line. The last step does so too, so only a run that stops early needs this. */
  @Override
  public void close() {
    if (bar != null) {
      bar.close();
      bar = null;
      out.println();
    }
  }
}
