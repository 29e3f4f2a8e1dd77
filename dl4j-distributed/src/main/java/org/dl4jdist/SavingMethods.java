package org.dl4jdist;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.checkpoint.AutoSave;
import org.dl4jdist.checkpoint.CheckpointInfo;
import org.dl4jdist.checkpoint.CheckpointPolicy;
import org.dl4jdist.checkpoint.Checkpoints;
import org.dl4jdist.parallel.step.Session;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/** The methods of a {@link DistributedModel} that save and load: stock files, and checkpoints. */
public abstract sealed class SavingMethods extends TrainingMethods permits DistributedModel {
  private final SavedState state;
  private final Checkpoints checkpoints;
  private @Nullable AutoSave autoSave;

  SavingMethods(Session session, Strategy strategy) {
    super(session, strategy);
    state = new SavedState(session, strategy);
    checkpoints = new Checkpoints(session.setup().world(), state);
  }

  /**
   * Sets the normalizer that saved files carry. As in DL4J, applying it to the data is the
   * iterator's job.
   */
  public final void setNormalizer(@Nullable Normalizer<?> newNormalizer) {
    state.setNormalizer(newNormalizer);
  }

  /** Returns the normalizer that saved files carry. */
  public final Optional<Normalizer<?>> normalizer() {
    return state.normalizer();
  }

  /**
   * Writes one stock DL4J file with updater state, from rank 0. A failure leaves an earlier file as
   * it was, and reaches every rank.
   */
  public final void save(Path file) throws IOException {
    withFiles(
        () -> {
          WholeModel.save(session().setup().network(), session(), file, normalizer().orElse(null));
          return file;
        });
  }

  /** As {@link #save(Path)}. */
  public final void save(File file) throws IOException {
    save(file.toPath());
  }

  /**
   * Adds a checkpoint under a folder that all ranks share. Each rank writes its part. It opens
   * under any strategy, on any number of ranks.
   *
   * @return the checkpoint's own folder, which is complete and on disk
   * @throws IOException on every rank; earlier checkpoints stand, and training can go on
   */
  public final Path saveCheckpoint(Path folder) throws IOException {
    return saveCheckpoint(CheckpointPolicy.in(folder));
  }

  /** As {@link #saveCheckpoint(Path)}, and then deletes what the policy does not keep. */
  public final Path saveCheckpoint(CheckpointPolicy policy) throws IOException {
    return saving(() -> checkpoints.save(policy));
  }

  /**
   * Copies this rank's part in memory, and writes it while training goes on. The next save, load or
   * {@code close} waits for it and throws its failure. Close the model before its group.
   */
  public final CompletableFuture<Path> saveCheckpointAsync(CheckpointPolicy policy)
      throws IOException {
    return saving(() -> checkpoints.saveInBackground(policy));
  }

  /**
   * Loads parameters, updater state, counters, normalizer and {@link #checkpointValues}. If the
   * save was in mid-epoch, the next {@code fit} of an iterator leaves out the batches that were
   * done.
   *
   * @param folder a checkpoint's own, or a folder of them, of which the newest is taken
   * @throws IOException on every rank, if there is none, a file is damaged, or it is another
   *     model's; the model then is as it was
   */
  public final CheckpointInfo loadCheckpoint(Path folder) throws IOException {
    return withFiles(() -> checkpoints.load(folder));
  }

  /**
   * As {@link #resumeOrStart(CheckpointPolicy)}, saving after every epoch and keeping the last two.
   */
  public final Optional<CheckpointInfo> resumeOrStart(Path folder) throws IOException {
    return resumeOrStart(CheckpointPolicy.in(folder).everyEpochs(1).keepLast(2));
  }

  /**
   * Makes the run one that can be started again: loads the folder's newest checkpoint if it has
   * one, and saves from now on as the policy says, and on SIGTERM. Afterwards {@code fit(iterator,
   * 5)} ends at epoch 5 in total. A save that fails is an {@link UncheckedIOException} from {@code
   * fit}.
   *
   * @return what was loaded, or nothing at a fresh start
   */
  public final Optional<CheckpointInfo> resumeOrStart(CheckpointPolicy policy) throws IOException {
    return withFiles(
        () -> {
          Optional<CheckpointInfo> loaded = checkpoints.loadIfPresent(policy.folder());
          endAutoSave();
          autoSave =
              new AutoSave(session().setup().world(), checkpoints, session().progress(), policy);
          trainer().saveWith(autoSave);
          session().progress().countEpochsAsTotals();
          return loaded;
        });
  }

  /** Returns a map for values of your own. A checkpoint holds rank 0's, and a load replaces all. */
  public final Map<String, String> checkpointValues() {
    return checkpoints.values();
  }

  interface FileTask<T> {
    T run() throws IOException;
  }

  private <T> T saving(FileTask<T> save) throws IOException {
    session().run(trainer()::constrain);
    return withFiles(save);
  }

  final <T> T withFiles(FileTask<T> task) throws IOException {
    try {
      return session()
          .call(
              () -> {
                try {
                  return task.run();
                } catch (IOException failure) {
                  throw new UncheckedIOException(failure);
                }
              });
    } catch (UncheckedIOException failure) {
      throw Objects.requireNonNull(failure.getCause());
    }
  }

  private void endAutoSave() {
    if (autoSave != null) {
      autoSave.end();
    }
  }

  /** Waits for a save in the background, and throws its failure. */
  final void endSaving() {
    try {
      checkpoints.close();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    } finally {
      endAutoSave();
    }
  }
}
