package org.dl4jdist.data;

import java.util.Arrays;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.input.BatchCodec;
import org.dl4jdist.parallel.network.Batch;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.DataSetUtil;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;

/** Fits a normalizer to data of which each rank reads only its own share. */
public final class SharedStatistics {
  private static final int COUNT = 0;
  private static final int MEAN = 1;
  private static final int VARIANCE = 2;
  private static final int LEAST = 3;
  private static final int GREATEST = 4;

  private SharedStatistics() {}

  /**
   * Fits a {@link NormalizerStandardize} or a {@link NormalizerMinMaxScaler} to all ranks'
   * examples, labels included if it is set to. This is a collective; every rank gets the same
   * values.
   *
   * @param own this rank's examples, or null if it has none; it is reset before and after
   * @return the normalizer
   */
  public static <T extends DataNormalization> T fit(
      T normalizer, @Nullable DataSetIterator own, ProcessGroup group) {
    boolean standard = normalizer instanceof NormalizerStandardize;
    if (!standard && !(normalizer instanceof NormalizerMinMaxScaler)) {
      throw new IllegalArgumentException(
          "Only NormalizerStandardize and NormalizerMinMaxScaler can be fitted over the ranks, not "
              + normalizer.getClass().getName());
    }
    Batch summaries;
    try {
      summaries = summarize(own, normalizer.isFitLabel());
    } catch (RuntimeException failure) {
      if (group.size() > 1) {
        group.abort(failure);
      }
      throw failure;
    }
    INDArray features = null;
    INDArray labels = null;
    for (byte[] bytes : group.allGatherBytes(BatchCodec.encode(summaries))) {
      Batch rank = BatchCodec.decode(bytes);
      features = merge(features, rank.isEmpty() ? null : rank.feature(0));
      labels = merge(labels, rank.label(0));
    }
    if (features == null || (labels == null && normalizer.isFitLabel())) {
      throw new IllegalArgumentException("No rank has data to fit the normalizer to");
    }
    normalizer.fit(
        new DataSet(
            twoExamples(features, standard),
            labels == null ? null : twoExamples(labels, standard)));
    return normalizer;
  }

  private static Batch summarize(@Nullable DataSetIterator own, boolean withLabels) {
    INDArray features = null;
    INDArray labels = null;
    reset(own);
    while (own != null && own.hasNext()) {
      DataSet batch = own.next();
      features = merge(features, summarize(batch.getFeatures(), batch.getFeaturesMaskArray()));
      labels =
          withLabels
              ? merge(labels, summarize(batch.getLabels(), batch.getLabelsMaskArray()))
              : null;
    }
    reset(own);
    return Batch.of(features, labels, null, null);
  }

  private static void reset(@Nullable DataSetIterator iterator) {
    if (iterator != null && iterator.resetSupported()) {
      iterator.reset();
    }
  }

  /** Returns a row for each statistic, with a column for each of the data's. */
  private static @Nullable INDArray summarize(INDArray data, @Nullable INDArray mask) {
    INDArray live = DataSetUtil.tailor2d(data, mask);
    if (live == null) {
      return null;
    }
    INDArray rows = live.castTo(DataType.DOUBLE);
    INDArray mean = rows.mean(true, 0);
    INDArray centered = rows.sub(mean);
    return Nd4j.vstack(
        Nd4j.onesLike(mean).muli(rows.rows()),
        mean,
        centered.muli(centered).mean(true, 0),
        rows.min(true, 0),
        rows.max(true, 0));
  }

  private static @Nullable INDArray merge(@Nullable INDArray first, @Nullable INDArray second) {
    if (first == null || second == null) {
      return first == null ? second : first;
    }
    if (!first.equalShapes(second)) {
      throw new IllegalArgumentException(
          "Some examples have " + first.columns() + " columns, and others " + second.columns());
    }
    double[][] a = first.toDoubleMatrix();
    double[][] b = second.toDoubleMatrix();
    for (int c = 0; c < a[COUNT].length; c++) {
      a[COUNT][c] += b[COUNT][c];
      double weight = b[COUNT][c] / a[COUNT][c];
      double shift = b[MEAN][c] - a[MEAN][c];
      a[MEAN][c] += weight * shift;
      a[VARIANCE][c] =
          (1 - weight) * (a[VARIANCE][c] + weight * shift * shift) + weight * b[VARIANCE][c];
      a[LEAST][c] = Math.min(a[LEAST][c], b[LEAST][c]);
      a[GREATEST][c] = Math.max(a[GREATEST][c], b[GREATEST][c]);
    }
    return Nd4j.createFromArray(a);
  }

  /** ND4J's normalizers can only be told their statistics by data: these two rows have them. */
  private static INDArray twoExamples(INDArray summary, boolean standard) {
    double[][] s = summary.toDoubleMatrix();
    double[][] rows = {s[LEAST], s[GREATEST]};
    if (standard) {
      Arrays.setAll(rows[0], c -> s[MEAN][c] - Math.sqrt(s[VARIANCE][c]));
      Arrays.setAll(rows[1], c -> s[MEAN][c] + Math.sqrt(s[VARIANCE][c]));
    }
    return Nd4j.createFromArray(rows);
  }
}
