package org.dl4jdist.checkpoint;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Where checkpoints go, when they are saved and how many stay. Immutable; give every rank the same.
 *
 * <pre>{@code
 * model.resumeOrStart(CheckpointPolicy.in(folder).everySteps(500).keepLast(3).inBackground());
 * model.fit(iterator, 5);
 * }</pre>
 */
public final class CheckpointPolicy {
  private static final int NEVER = Integer.MAX_VALUE;

  final Path folder;
  final int keep;
  final boolean background;
  private final int steps;
  private final int epochs;
  private final @Nullable Duration interval;

  private CheckpointPolicy(
      Path folder, int keep, boolean background, int steps, int epochs, @Nullable Duration time) {
    this.folder = folder;
    this.keep = keep;
    this.background = background;
    this.steps = steps;
    this.epochs = epochs;
    this.interval = time;
  }

  /**
   * Returns a policy that keeps every checkpoint, and saves by itself only on SIGTERM.
   *
   * @param folder one that all ranks share; it is created if it is missing
   */
  public static CheckpointPolicy in(Path folder) {
    Objects.requireNonNull(folder, "folder");
    return new CheckpointPolicy(folder, Integer.MAX_VALUE, false, NEVER, NEVER, null);
  }

  /** Deletes all but the newest {@code count} checkpoints after each successful save. */
  public CheckpointPolicy keepLast(int count) {
    return new CheckpointPolicy(
        folder, positive("keepLast", count), background, steps, epochs, interval);
  }

  /** Saves whenever the number of updates reaches a multiple of {@code count}. */
  public CheckpointPolicy everySteps(int count) {
    return new CheckpointPolicy(
        folder, keep, background, positive("everySteps", count), epochs, interval);
  }

  /** Saves whenever the number of finished epochs reaches a multiple of {@code count}. */
  public CheckpointPolicy everyEpochs(int count) {
    return new CheckpointPolicy(
        folder, keep, background, steps, positive("everyEpochs", count), interval);
  }

  /** Saves before the first batch that starts this long after the last save. */
  public CheckpointPolicy every(Duration time) {
    if (time.isNegative() || time.isZero()) {
      throw new IllegalArgumentException("every needs a positive time, not " + time);
    }
    return new CheckpointPolicy(folder, keep, background, steps, epochs, time);
  }

  /**
   * Makes periodic saves copy this rank's part in memory and write it while training goes on. A
   * {@code fit} over an iterator waits for the last one before it returns, and so does closing the
   * model.
   */
  public CheckpointPolicy inBackground() {
    return new CheckpointPolicy(folder, keep, true, steps, epochs, interval);
  }

  /** Truncated BPTT makes several updates in one batch, and may pass a multiple in between. */
  boolean isDueBetween(int earlierIteration, int iteration) {
    return iteration / steps > earlierIteration / steps;
  }

  boolean isDueAfterEpoch(int finished) {
    return finished % epochs == 0;
  }

  boolean isDueAfter(Duration elapsed) {
    return interval != null && elapsed.compareTo(interval) >= 0;
  }

  /** What must be the same on all ranks, or they would save at different points. */
  String schedule() {
    return String.format(
        "everySteps %s, everyEpochs %s%s",
        steps == NEVER ? "unset" : steps,
        epochs == NEVER ? "unset" : epochs,
        background ? ", inBackground" : "");
  }

  /** Returns the folder that holds the checkpoints. */
  public Path folder() {
    return folder;
  }

  private static int positive(String what, int count) {
    if (count < 1) {
      throw new IllegalArgumentException(what + " needs at least 1, not " + count);
    }
    return count;
  }
}
