package org.dl4jdist.data;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Random;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.dl4jdist.DistributedModel;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.input.EpochAware;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.step.Startup;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.DataSetPreProcessor;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.factory.Nd4j;

/**
 * This rank's share of every batch, for {@code fitLocal} and {@code evaluateLocal}. A rank loads
 * only its own records.
 *
 * <p>The records are shuffled anew for each of the model's epochs. The batches depend only on the
 * records, the seed and the epoch, so any number of ranks trains on the same ones, and a run that
 * is resumed from a checkpoint goes on where it was.
 *
 * @param <R> what names a record: a path, a row number, a key
 */
@SuppressWarnings("serial") // DL4J's iterators are Serializable in name only.
public final class ShardedIterator<R> implements DataSetIterator, EpochAware {
  private final List<R> records;
  private final Loader<R> loader;
  private final List<String> labels;
  private final int batchSize;
  private final long seed;
  private final int share;
  private final int shares;
  private final IntSupplier presentEpoch;
  private List<R> order = List.of();
  private long position;
  private @Nullable DataSetPreProcessor preProcessor;

  /** Reads one record as a data set of one example, or of several. */
  @FunctionalInterface
  public interface Loader<R> {
    /** Reads the record. */
    DataSet load(R record) throws IOException;
  }

  /** Reads one file's features, with a first dimension of 1. */
  @FunctionalInterface
  public interface FileLoader {
    /** Reads the file. */
    INDArray load(Path file) throws IOException;
  }

  private ShardedIterator(
      DistributedModel<?> model,
      List<R> records,
      Loader<R> loader,
      List<String> labels,
      int batchSize,
      long seed) {
    if (batchSize < 1 || records.isEmpty()) {
      throw new IllegalArgumentException(
          "Batches of " + batchSize + " cannot be made from " + records.size() + " records");
    }
    this.records = List.copyOf(records);
    this.loader = loader;
    this.labels = labels;
    this.batchSize = batchSize;
    this.seed = seed;
    share = model.dataRank();
    shares = model.dataRanks();
    presentEpoch = model::epoch;
    reset();
  }

  /**
   * Shares out a list of records. This is a collective.
   *
   * @param records the same on every rank, in the same order; they are compared by {@code toString}
   * @param batchSize the records of one step over all ranks
   * @throws IllegalArgumentException on every rank, if the ranks' arguments differ
   */
  public static <R> ShardedIterator<R> of(
      DistributedModel<?> model, List<R> records, int batchSize, long seed, Loader<R> loader) {
    requireSame(model.group(), "records", records.stream().map(String::valueOf).toList());
    requireSame(model.group(), "settings", List.of("batches of " + batchSize, "the seed " + seed));
    return new ShardedIterator<>(model, records, loader, List.of(), batchSize, seed);
  }

  /**
   * Shares out the files under a folder, each labelled with the name of the folder that it is in.
   * Files and labels are sorted, and hidden ones left out. This is a collective.
   *
   * @param root this rank's copy of the data, which need not have the same path on every machine
   * @throws IllegalArgumentException on every rank, if the ranks see different files or labels
   * @throws IOException on every rank, if one cannot list the folder
   */
  public static ShardedIterator<Path> ofFolders(
      DistributedModel<?> model, Path root, int batchSize, long seed, FileLoader loader)
      throws IOException {
    List<Path> files = list(model.group(), root);
    List<String> labels = files.stream().map(ShardedIterator::labelOf).distinct().sorted().toList();
    requireSame(model.group(), "labels", labels);
    requireSame(model.group(), "files", files.stream().map(file -> nameOf(root, file)).toList());
    requireSame(model.group(), "settings", List.of("batches of " + batchSize, "the seed " + seed));
    Loader<Path> labelled =
        file -> {
          INDArray features = loader.load(file);
          INDArray label = Nd4j.zeros(features.dataType(), 1, labels.size());
          label.putScalar(0, Collections.binarySearch(labels, labelOf(file)), 1);
          return new DataSet(features, label);
        };
    return new ShardedIterator<>(model, files, labelled, labels, batchSize, seed);
  }

  private static List<Path> list(ProcessGroup group, Path root) throws IOException {
    List<Path> files = List.of();
    String failure = "";
    try (Stream<Path> all = Files.walk(root, FileVisitOption.FOLLOW_LINKS)) {
      files =
          all.filter(
                  file -> Files.isRegularFile(file) && !("/" + nameOf(root, file)).contains("/."))
              .sorted(Comparator.comparing(file -> nameOf(root, file)))
              .toList();
    } catch (IOException | UncheckedIOException e) {
      failure = "Rank " + group.rank() + " cannot list " + root + ": " + e;
    }
    for (String each : group.allGatherStrings(failure)) {
      if (!each.isEmpty()) {
        throw new IOException(each);
      }
    }
    return files;
  }

  private static String nameOf(Path root, Path file) {
    return root.relativize(file).toString().replace(File.separatorChar, '/');
  }

  private static String labelOf(Path file) {
    return String.valueOf(Objects.requireNonNull(file.toAbsolutePath().getParent()).getFileName());
  }

  private static void requireSame(ProcessGroup group, String what, List<String> items) {
    Startup.firstDifference(group, items)
        .ifPresent(
            difference -> {
              throw new IllegalArgumentException(
                  String.format(
                      "The ranks disagree on the %s: rank 0 has \"%s\" where rank %d has \"%s\". Give"
                          + " every rank the same data.",
                      what, difference.first(), difference.rank(), difference.other()));
            });
  }

  @Override
  public void startEpoch(int epoch, long batchesDone) {
    order = new ArrayList<>(records);
    Collections.shuffle(order, new Random(Pass.mix(seed, epoch)));
    position = batchesDone * batchSize;
  }

  @Override
  public boolean isShare() {
    return shares > 1;
  }

  @Override
  public boolean hasNext() {
    return !nextRecords().isEmpty();
  }

  /** Later batches are no larger, so a rank with no record in this one has none to come. */
  private List<R> nextRecords() {
    long size = Math.min(batchSize, order.size() - position);
    if (size <= 0) {
      return List.of();
    }
    return order.subList(
        (int) (position + Batch.start(size, share, shares)),
        (int) (position + Batch.start(size, share + 1, shares)));
  }

  @Override
  public DataSet next() {
    List<DataSet> examples = new ArrayList<>();
    for (R record : nextRecords()) {
      try {
        examples.add(loader.load(record));
      } catch (IOException e) {
        throw new UncheckedIOException(
            "The record " + record + " cannot be read: " + e.getMessage(), e);
      }
    }
    if (examples.isEmpty()) {
      throw new NoSuchElementException("This rank has no more records in this epoch");
    }
    position += batchSize;
    DataSet batch = DataSet.merge(examples);
    if (preProcessor != null) {
      preProcessor.preProcess(batch);
    }
    return batch;
  }

  /** Throws: the ranks have agreed on one size. */
  @Override
  public DataSet next(int size) {
    throw new UnsupportedOperationException(
        "Batches have " + batchSize + " records over all ranks");
  }

  /** Goes to the start of the model's present epoch, so an iterator around this reshuffles too. */
  @Override
  public void reset() {
    startEpoch(presentEpoch.getAsInt(), 0);
  }

  @Override
  public boolean resetSupported() {
    return true;
  }

  @Override
  public boolean asyncSupported() {
    return false;
  }

  /** Returns the records of one step over all ranks. */
  @Override
  public int batch() {
    return batchSize;
  }

  /** Returns -1: only the loader knows. */
  @Override
  public int inputColumns() {
    return -1;
  }

  @Override
  public int totalOutcomes() {
    return labels.size();
  }

  @Override
  public List<String> getLabels() {
    return labels;
  }

  @Override
  public void setPreProcessor(@Nullable DataSetPreProcessor newPreProcessor) {
    preProcessor = newPreProcessor;
  }

  @Override
  public @Nullable DataSetPreProcessor getPreProcessor() {
    return preProcessor;
  }
}
