package org.dl4jdist.checkpoint;

import java.nio.file.Path;
import java.util.Map;

/** What a loaded checkpoint says about its run. */
public final class CheckpointInfo {
  private final Path folder;
  private final Manifest.Run run;

  CheckpointInfo(Path folder, Manifest.Run run) {
    this.folder = folder;
    this.run = run;
  }

  /** Returns the checkpoint's own folder. */
  public Path folder() {
    return folder;
  }

  /** Returns the number of updates before the save. */
  public int iteration() {
    return run.iteration();
  }

  /** Returns the number of epochs that were finished. */
  public int epoch() {
    return run.epoch();
  }

  /** Returns how many batches of the next epoch had been trained on. */
  public long batchesInEpoch() {
    return run.batches();
  }

  /** Returns the user's own values, as rank 0 had them. */
  public Map<String, String> values() {
    return Map.copyOf(run.values());
  }

  @Override
  public String toString() {
    return folder + " (step " + iteration() + ", epoch " + epoch() + ")";
  }
}
