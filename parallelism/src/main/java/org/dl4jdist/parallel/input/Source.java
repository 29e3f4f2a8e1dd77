package org.dl4jdist.parallel.input;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.dl4jdist.parallel.network.Batch;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

/** The user's batches, epoch by epoch. It touches the iterator only when asked for a batch. */
public final class Source {
  private final @Nullable Iterator<?> iterator;
  private final BooleanSupplier canReset;
  private final Runnable reset;
  private List<? extends Serializable> metadata = List.of();
  private @Nullable Batch last;

  /** A batch that was taken from this iterator, and not trained on. */
  private @Nullable Batch unused;

  /** The hash of the epoch's first batch, by which another iterator over this data is known. */
  private @Nullable Long opening;

  private boolean atOpening;

  /** Whether training left this iterator in mid-epoch, so that its place means nothing. */
  private boolean interrupted;

  private Source(@Nullable Iterator<?> iterator, BooleanSupplier canReset, Runnable reset) {
    this.iterator = iterator;
    this.canReset = canReset;
    this.reset = reset;
  }

  /** Returns an iterator's batches. */
  public static Source of(@Nullable DataSetIterator iterator) {
    return iterator == null
        ? none()
        : new Source(iterator, iterator::resetSupported, iterator::reset);
  }

  /** Returns an iterator's batches. */
  public static Source of(@Nullable MultiDataSetIterator iterator) {
    return iterator == null
        ? none()
        : new Source(iterator, iterator::resetSupported, iterator::reset);
  }

  private static Source none() {
    return new Source(null, () -> true, () -> {});
  }

  /** Returns a supplier of one batch, and then of null. The batch is made when it is asked for. */
  public static Supplier<@Nullable Batch> once(Supplier<Batch> batch) {
    Iterator<Supplier<Batch>> left = List.of(batch).iterator();
    return () -> left.hasNext() ? left.next().get() : null;
  }

  /** Returns the names of an iterator's classes, or null if it has none. */
  public static @Nullable List<String> classNames(DataSetIterator iterator) {
    try {
      List<String> names = iterator.getLabels();
      return names == null || names.isEmpty() ? null : names;
    } catch (UnsupportedOperationException none) {
      return null;
    }
  }

  /** Returns the records that the last batch came from, or nothing if it does not say. */
  public List<? extends Serializable> metadata() {
    return metadata;
  }

  /**
   * Takes over from a source in which training was stopped. Returns whether this has the same data:
   * the same iterator, or one that opens the epoch with the same batch.
   */
  @SuppressWarnings("ReferenceEquality") // The position belongs to one iterator object.
  public boolean goOnFrom(Source stopped, int epoch) {
    if (stopped.iterator == iterator) {
      interrupted = true;
      opening = stopped.opening;
      unused = canReset.getAsBoolean() ? null : stopped.last;
      return true;
    }
    start(epoch, 0);
    unused = next();
    // Only an iterator that went straight to a checkpoint's batch has never shown its first.
    return stopped.opening == null
        ? iterator instanceof EpochAware
        : stopped.opening.equals(opening);
  }

  /** Makes the next epoch reset the iterator. One that cannot be reset goes on where it is. */
  public void interrupt() {
    interrupted = true;
  }

  /**
   * Returns a supplier of one epoch's batches, and then of null.
   *
   * @param skip how many to leave out, because they were trained on before a checkpoint
   * @param more whether another epoch will follow
   * @param sharing only a rank that reads its own examples may have no iterator
   */
  public Supplier<@Nullable Batch> epoch(int epoch, long skip, boolean more, Sharing sharing) {
    return new Supplier<>() {
      private boolean started;

      @Override
      public @Nullable Batch get() {
        if (!started) {
          started = true;
          if (iterator == null && sharing != Sharing.LOCAL) {
            throw new IllegalArgumentException(
                "The iterator is null on a rank that has to read it");
          }
          if (iterator instanceof EpochAware aware && aware.isShare() && sharing != Sharing.LOCAL) {
            throw new IllegalArgumentException(
                "This iterator gives only one rank's share of each batch. Pass it to fitLocal or"
                    + " evaluateLocal.");
          }
          if (more && !canReset.getAsBoolean()) {
            throw new IllegalArgumentException(
                "Several epochs need an iterator that can be reset, and this one cannot");
          }
          if (!interrupted || canReset.getAsBoolean()) {
            start(epoch, skip);
          }
          interrupted = false;
        }
        last = next();
        return last;
      }
    };
  }

  private void start(int epoch, long skip) {
    if (iterator instanceof EpochAware aware) {
      aware.startEpoch(epoch, skip);
      unused = null;
      atOpening = skip == 0;
      return;
    }
    boolean spent = unused == null && iterator != null && !iterator.hasNext();
    if ((interrupted || skip > 0 || spent) && canReset.getAsBoolean()) {
      reset.run();
      unused = null;
    }
    atOpening = true;
    for (long skipped = 0; skipped < skip; skipped++) {
      next();
    }
  }

  private @Nullable Batch next() {
    Batch batch = unused == null ? read() : unused;
    unused = null;
    if (atOpening) {
      atOpening = false;
      opening = Fingerprint.of(batch == null ? Batch.EMPTY : batch);
    }
    return batch;
  }

  private @Nullable Batch read() {
    if (iterator == null || !iterator.hasNext()) {
      return null;
    }
    Object next = iterator.next();
    metadata = List.of();
    if (next instanceof DataSet data) {
      metadata = Objects.requireNonNullElse(data.getExampleMetaData(), List.of());
      return Batch.of(data);
    }
    return next == null ? Batch.EMPTY : Batch.of((MultiDataSet) next);
  }
}
