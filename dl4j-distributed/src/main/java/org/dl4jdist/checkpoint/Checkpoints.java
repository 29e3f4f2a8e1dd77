package org.dl4jdist.checkpoint;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;
import org.dl4jdist.checkpoint.TrainingState.Position;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.ShardData;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;

/**
 * Internal: saves and loads one model. It may change in any release.
 *
 * <p>All methods are collective but {@link #values}. They use a communicator of their own, so a
 * save in the background never meets the training step's calls; and only one runs at a time.
 */
public final class Checkpoints implements AutoCloseable {
  private static final Logger LOG = LogManager.getLogger(Checkpoints.class);

  private final ProcessGroup world;
  private final TrainingState state;
  private final Disk disk;
  private final Map<String, String> values = new TreeMap<>();
  private @Nullable Ranks ranks;
  private @Nullable CompletableFuture<Path> pending;

  /** Creates the checkpoints of a model. This is not a collective. */
  public Checkpoints(ProcessGroup world, TrainingState state) {
    this(world, state, Disk.PLAIN);
  }

  Checkpoints(ProcessGroup world, TrainingState state, Disk disk) {
    this.world = world;
    this.state = state;
    this.disk = disk;
  }

  /** Returns the user's own values: rank 0's are saved, and a load replaces all ranks'. */
  public Map<String, String> values() {
    return values;
  }

  /** Saves, and returns the new checkpoint's folder once it is on disk. */
  public Path save(CheckpointPolicy policy) throws IOException {
    CheckpointWriter writer = new CheckpointWriter(idleRanks(), disk);
    Manifest.Run run = describe(writer.ranks());
    return writer.save(policy.folder, policy.keep, run, entries(), writer.share(state.holdings()));
  }

  /** Copies this rank's part, and writes the copy on another thread. */
  public CompletableFuture<Path> saveInBackground(CheckpointPolicy policy) throws IOException {
    startSave(policy);
    return Objects.requireNonNull(pending).copy();
  }

  void startSave(CheckpointPolicy policy) throws IOException {
    CheckpointWriter writer = new CheckpointWriter(idleRanks(), disk);
    Manifest.Run run = describe(writer.ranks());
    List<Manifest.Entry> entries = entries();
    List<Holding> copies = writer.share(state.holdings()).stream().map(Checkpoints::copy).toList();
    CompletableFuture<Path> saved = new CompletableFuture<>();
    Runnable write =
        () -> {
          try {
            saved.complete(writer.save(policy.folder, policy.keep, run, entries, copies));
          } catch (IOException | RuntimeException | Error e) {
            LOG.error("The save of step {} failed: {}", run.iteration(), e.getMessage());
            saved.completeExceptionally(e);
          } finally {
            copies.forEach(copy -> copy.tensors().forEach(tensor -> tensor.vector().close()));
          }
        };
    new Thread(write, "dl4j-dist-checkpoint-" + world.rank()).start();
    pending = saved;
  }

  private static Holding copy(Holding holding) {
    List<INDArray> vectors = new ArrayList<>();
    for (ShardData tensor : holding.tensors()) {
      ShardData copy = ShardData.zeros(holding.shard());
      tensor.copyTo(copy);
      vectors.add(copy.vector());
    }
    return new Holding(holding.shard(), vectors.get(0), vectors.subList(1, vectors.size()), true);
  }

  /** Waits for the save in the background, if there is one, and throws its failure once. */
  public void await() throws IOException {
    CompletableFuture<Path> running = pending;
    pending = null;
    try {
      if (running != null) {
        running.join();
      }
    } catch (CompletionException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      throw new IOException("A save in the background failed. " + cause.getMessage(), cause);
    }
  }

  /** Loads a checkpoint, or the newest one in a folder. After an exception nothing has changed. */
  public CheckpointInfo load(Path path) throws IOException {
    return loadIfPresent(path)
        .orElseThrow(() -> new IOException("There is no checkpoint in " + path));
  }

  /** As {@link #load}, but a folder that is missing or has no checkpoint is no error. */
  public Optional<CheckpointInfo> loadIfPresent(Path path) throws IOException {
    Ranks all = idleRanks();
    // Rank 0 chooses for all, so that a stale listing cannot make ranks load different steps.
    String chosen =
        all.onFirst(
            () ->
                CheckpointFolder.resolve(path)
                    .map(found -> "./" + path.relativize(found))
                    .orElse(""));
    if (chosen.isEmpty()) {
      return Optional.empty();
    }
    Path folder = path.resolve(chosen).normalize();
    try (Load load = new Load(folder, state.parameters(), state.holdings())) {
      all.onEach(load::verify);
      all.onEach(load::read);
      Manifest.Run run = load.reader().manifest().run();
      state.restore(
          new Position(run.iteration(), run.epoch(), run.batches(), run.seed()), load.normalizer);
      values.clear();
      values.putAll(run.values());
      return Optional.of(new CheckpointInfo(folder, run));
    }
  }

  /** One rank's load, in two phases: no rank changes its model before all have verified. */
  private static final class Load implements AutoCloseable {
    private final Path folder;
    private final List<Parameter> model;
    private final List<Holding> holdings;
    private @Nullable CheckpointReader reader;
    private @Nullable Normalizer<?> normalizer;

    Load(Path folder, List<Parameter> model, List<Holding> holdings) {
      this.folder = folder;
      this.model = model;
      this.holdings = holdings;
    }

    CheckpointReader reader() throws IOException {
      if (reader == null) {
        reader = new CheckpointReader(folder);
      }
      return reader;
    }

    String verify() throws IOException {
      reader().requireSame(model);
      reader().verify(holdings);
      normalizer = Normalizers.decode(reader().manifest().run().normalizer());
      return "";
    }

    String read() throws IOException {
      reader().read(holdings);
      return "";
    }

    @Override
    public void close() throws IOException {
      if (reader != null) {
        reader.close();
      }
    }
  }

  /** Rank 0's account of the run, on all ranks. */
  private Manifest.Run describe(Ranks all) throws IOException {
    String json =
        all.onFirst(
            () -> {
              TrainingState.Description description = state.describe();
              Position position = state.position();
              if (values.containsValue(null)) {
                throw new IOException("A checkpoint value is null: " + values);
              }
              return ManifestFile.JSON.writeValueAsString(
                  new Manifest.Run(
                      description.model(),
                      description.configuration(),
                      description.strategy(),
                      world.size(),
                      position.iteration(),
                      position.epoch(),
                      position.batches(),
                      position.seed(),
                      Normalizers.encode(description.normalizer()),
                      values));
            });
    return ManifestFile.JSON.readValue(json, Manifest.Run.class);
  }

  private List<Manifest.Entry> entries() {
    return state.parameters().stream().map(Manifest.Entry::of).toList();
  }

  private Ranks idleRanks() throws IOException {
    // Asking for the communicator refuses a call that only one rank makes, as from a listener.
    var communicator = world.communicator();
    await();
    if (ranks == null) {
      ranks = new Ranks(communicator.split(0, world.rank()));
    }
    return ranks;
  }

  @Override
  public void close() throws IOException {
    try {
      await();
    } finally {
      if (ranks != null) {
        ranks.communicator().close();
      }
    }
  }
}
