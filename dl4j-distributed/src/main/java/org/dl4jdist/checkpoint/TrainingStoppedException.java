package org.dl4jdist.checkpoint;

import java.nio.file.Path;
import org.dl4jdist.collectives.DistributedException;

/** Ends {@code fit} on every rank once all have saved, because one rank was told to terminate. */
public final class TrainingStoppedException extends DistributedException {
  private static final long serialVersionUID = 1;

  TrainingStoppedException(Path saved) {
    super(
        "Training stopped because a rank was told to terminate (SIGTERM). All ranks saved "
            + saved
            + "; start the job again to go on from there.");
  }
}
