package org.dl4jdist.checkpoint;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.step.Progress;
import org.dl4jdist.parallel.step.Saves;

/**
 * Internal: saves during training, as a policy says. It may change in any release.
 *
 * <p>Counts of steps and epochs are the same on all ranks, so each rank knows when they make a save
 * due. A clock or a signal is one rank's own: that rank makes a request, the next batch's opening
 * exchange tells all, and all save before that batch.
 */
public final class AutoSave implements Saves {
  private final Checkpoints checkpoints;
  private final Progress progress;
  private final CheckpointPolicy policy;
  private final Termination termination;
  private int lastIteration;
  private long lastSaveNanos = System.nanoTime();

  /** Starts to follow a policy. Collective. */
  public AutoSave(
      ProcessGroup world, Checkpoints checkpoints, Progress progress, CheckpointPolicy policy) {
    List<String> schedules = world.allGatherStrings(policy.schedule());
    for (int rank = 1; rank < schedules.size(); rank++) {
      if (!schedules.get(rank).equals(schedules.get(0))) {
        throw new IllegalArgumentException(
            String.format(
                "The checkpoint policy has %s on rank 0 but %s on rank %d. Give all the same one.",
                schedules.get(0), schedules.get(rank), rank));
      }
    }
    this.checkpoints = checkpoints;
    this.progress = progress;
    this.policy = policy;
    termination =
        new Termination(world.settings().get(Variable.GRACE), progress::requestTermination);
    world.communicator().beforeExit(termination::holdShutdown);
  }

  @Override
  public void beforeBatch(boolean save, boolean terminate) {
    termination.trainingOn(Thread.currentThread());
    lastIteration = progress.iteration();
    if (terminate) {
      try {
        throw new TrainingStoppedException(checkpoints.save(policy));
      } catch (IOException e) {
        throw new UncheckedIOException(e.getMessage(), e);
      } finally {
        termination.release();
      }
    }
    if (save) {
      save();
    }
  }

  @Override
  public void afterBatch() {
    if (policy.isDueBetween(lastIteration, progress.iteration())) {
      save();
    } else if (policy.isDueAfter(Duration.ofNanos(System.nanoTime() - lastSaveNanos))) {
      progress.requestSave();
    }
  }

  @Override
  public void afterEpoch() {
    if (policy.isDueAfterEpoch(progress.epoch())) {
      save();
    }
  }

  @Override
  public void afterFit() {
    try {
      checkpoints.await();
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** Stops holding up a shutdown: there will be no more batches under this policy. */
  public void end() {
    termination.release();
  }

  private void save() {
    try {
      if (policy.background) {
        checkpoints.startSave(policy);
      } else {
        checkpoints.save(policy);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
    lastSaveNanos = System.nanoTime();
  }
}
