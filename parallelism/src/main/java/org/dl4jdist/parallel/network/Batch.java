package org.dl4jdist.parallel.network;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.Shape;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Examples, one to each index of dimension 0: a whole batch, a rank's share or a micro-batch. A
 * list may be short or hold nulls where there is no such array.
 */
public record Batch(
    List<@Nullable INDArray> features,
    List<@Nullable INDArray> labels,
    List<@Nullable INDArray> featureMasks,
    List<@Nullable INDArray> labelMasks) {

  /** No examples. ND4J has no arrays of zero rows that layers accept, so it has no arrays. */
  public static final Batch EMPTY = new Batch(List.of(), List.of(), List.of(), List.of());

  /** Returns the batch that a data set holds, with no copy. */
  public static Batch of(DataSet data) {
    return of(
        data.getFeatures(),
        data.getLabels(),
        data.getFeaturesMaskArray(),
        data.getLabelsMaskArray());
  }

  /** Returns the batch that a data set holds, with no copy. */
  public static Batch of(MultiDataSet data) {
    return of(
        data.getFeatures(),
        data.getLabels(),
        data.getFeaturesMaskArrays(),
        data.getLabelsMaskArrays());
  }

  /** Returns a batch of arrays as MultiLayerNetwork takes them. */
  public static Batch of(
      @Nullable INDArray features,
      @Nullable INDArray labels,
      @Nullable INDArray featuresMask,
      @Nullable INDArray labelsMask) {
    return new Batch(listOf(features), listOf(labels), listOf(featuresMask), listOf(labelsMask));
  }

  /** Returns a batch of arrays as ComputationGraph takes them. */
  public static Batch of(
      INDArray @Nullable [] features,
      INDArray @Nullable [] labels,
      INDArray @Nullable [] featureMasks,
      INDArray @Nullable [] labelMasks) {
    return new Batch(listOf(features), listOf(labels), listOf(featureMasks), listOf(labelMasks));
  }

  /** Returns the number of examples. */
  public long examples() {
    INDArray first = at(features, 0);
    return first == null || first.isEmpty() || first.rank() == 0 ? 0 : first.size(0);
  }

  /** Returns whether there is no example. */
  public boolean isEmpty() {
    return examples() == 0;
  }

  /** Returns a network input's values. */
  public INDArray feature(int input) {
    return Objects.requireNonNull(at(features, input), "features");
  }

  /** Returns a network input's mask, if it has one. */
  public @Nullable INDArray featureMask(int input) {
    return at(featureMasks, input);
  }

  /** Returns a network output's labels, if it has any. */
  public @Nullable INDArray label(int output) {
    return at(labels, output);
  }

  /** Returns a network output's mask, if it has one. */
  public @Nullable INDArray labelMask(int output) {
    return at(labelMasks, output);
  }

  /** Returns the four lists, in the order of this record's components. */
  public List<List<@Nullable INDArray>> lists() {
    return List.of(features, labels, featureMasks, labelMasks);
  }

  /** Returns every array that is there. */
  public List<INDArray> arrays() {
    return Stream.of(features, labels, featureMasks, labelMasks)
        .<INDArray>flatMap(List::stream)
        .filter(Objects::nonNull)
        .toList();
  }

  /**
   * Returns a view of one of {@code parts} runs of examples. Their sizes differ by at most one, and
   * the larger come first.
   */
  public Batch part(int index, int parts) {
    long examples = examples();
    long from = start(examples, index, parts);
    long to = start(examples, index + 1, parts);
    if (from == to) {
      return EMPTY;
    }
    return to - from == examples ? this : map(array -> slice(array, 0, from, to));
  }

  /** Returns the first of {@code examples} that belongs to a {@link #part}. */
  public static long start(long examples, int index, int parts) {
    return index * (examples / parts) + Math.min(index, examples % parts);
  }

  /** Returns the length of the time series, or 0 if there is none. */
  public long timeSteps() {
    return arrays().stream().filter(a -> a.rank() == 3).mapToLong(a -> a.size(2)).max().orElse(0);
  }

  /** Returns a view of some time steps; arrays that are not time series stay whole. */
  public Batch timeSteps(long from, long to) {
    UnaryOperator<INDArray> series = a -> a.rank() == 3 ? slice(a, 2, from, to) : a;
    UnaryOperator<INDArray> mask = a -> slice(a, a.rank() - 1, from, to);
    return new Batch(
        map(features, series), map(labels, series), map(featureMasks, mask), map(labelMasks, mask));
  }

  /** Returns a batch with every array changed. */
  public Batch map(UnaryOperator<INDArray> change) {
    return new Batch(
        map(features, change),
        map(labels, change),
        map(featureMasks, change),
        map(labelMasks, change));
  }

  private static List<@Nullable INDArray> map(
      List<@Nullable INDArray> arrays, UnaryOperator<INDArray> change) {
    List<@Nullable INDArray> changed = new ArrayList<>(arrays.size());
    for (INDArray array : arrays) {
      changed.add(array == null ? null : change.apply(array));
    }
    return changed;
  }

  /** Returns a view of a range along one dimension. */
  public static INDArray slice(INDArray array, int dimension, long from, long to) {
    // ND4J's own get returns an empty array for some views of views.
    long[] shape = array.shape().clone();
    Objects.checkFromToIndex(from, to, shape[dimension]);
    shape[dimension] = to - from;
    long[] strides = array.stride();
    long offset = array.offset() + from * strides[dimension];
    return Nd4j.create(array.data(), shape, strides, offset, Shape.getOrder(shape, strides, -1));
  }

  private static @Nullable INDArray at(List<@Nullable INDArray> arrays, int index) {
    return index < arrays.size() ? arrays.get(index) : null;
  }

  private static List<@Nullable INDArray> listOf(@Nullable INDArray array) {
    return array == null ? List.of() : listOf(new INDArray[] {array});
  }

  private static List<@Nullable INDArray> listOf(INDArray @Nullable [] arrays) {
    List<@Nullable INDArray> list = new ArrayList<>();
    if (arrays != null) {
      list.addAll(Arrays.asList(arrays));
    }
    return list;
  }
}
