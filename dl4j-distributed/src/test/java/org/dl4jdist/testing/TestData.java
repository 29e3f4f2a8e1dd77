package org.dl4jdist.testing;

import java.util.Arrays;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.LongStream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Seeded arrays for one batch. It leaves ND4J's generator alone. */
public final class TestData {
  private final Random random;
  private final int examples;
  private final DataType type;

  public TestData(long seed, int examples, DataType type) {
    this.random = new Random(seed * 7919 + 1);
    this.examples = examples;
    this.type = type;
  }

  /** Returns a data set with one input and one output. */
  public static MultiDataSet set(INDArray features, INDArray labels) {
    return set(features, labels, null, null);
  }

  public static MultiDataSet set(
      INDArray features, INDArray labels, INDArray featuresMask, INDArray labelsMask) {
    return new org.nd4j.linalg.dataset.MultiDataSet(features, labels, featuresMask, labelsMask);
  }

  public static MultiDataSet set(INDArray[] features, INDArray... labels) {
    return new org.nd4j.linalg.dataset.MultiDataSet(features, labels);
  }

  /** Returns the first input and output of a data set. */
  public static org.nd4j.linalg.dataset.DataSet single(MultiDataSet data) {
    return new org.nd4j.linalg.dataset.DataSet(
        data.getFeatures(0),
        data.getLabels(0),
        data.getFeaturesMaskArray(0),
        data.getLabelsMaskArray(0));
  }

  /** Returns normal values; the shape is that of one example. */
  public INDArray normal(long... shape) {
    return fill(random::nextGaussian, shape);
  }

  /** Returns whole numbers below a bound. */
  public INDArray indices(int bound, long... shape) {
    return fill(() -> random.nextInt(bound), shape);
  }

  /** Returns one-hot labels, with the classes first and then any positions in time or space. */
  public INDArray oneHot(int classes, long... positions) {
    int places = (int) Arrays.stream(positions).reduce(1, (a, b) -> a * b);
    double[] values = new double[examples * classes * places];
    for (int example = 0; example < examples; example++) {
      for (int place = 0; place < places; place++) {
        values[(example * classes + random.nextInt(classes)) * places + place] = 1;
      }
    }
    return array(
        values, LongStream.concat(LongStream.of(classes), Arrays.stream(positions)).toArray());
  }

  /** Returns a mask under which the first examples are whole and the last have one live step. */
  public INDArray mask(int steps) {
    double[] values = new double[examples * steps];
    for (int example = 0; example < examples; example++) {
      int live = 2 * example < examples ? steps - random.nextInt(2) : 1;
      Arrays.fill(values, example * steps, example * steps + live, 1);
    }
    return array(values, steps);
  }

  private INDArray fill(DoubleSupplier value, long... shape) {
    double[] values = new double[(int) Arrays.stream(shape).reduce(examples, (a, b) -> a * b)];
    Arrays.setAll(values, i -> value.getAsDouble());
    return array(values, shape);
  }

  private INDArray array(double[] values, long... shape) {
    long[] whole = LongStream.concat(LongStream.of(examples), Arrays.stream(shape)).toArray();
    return Nd4j.create(values, whole, DataType.DOUBLE).castTo(type);
  }
}
