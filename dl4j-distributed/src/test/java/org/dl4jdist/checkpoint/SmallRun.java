package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;

import org.deeplearning4j.datasets.iterator.utilty.ListDataSetIterator;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.solvers.BaseOptimizer;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.TestData;
import org.dl4jdist.testing.TestModels;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;

/** A run of four batches an epoch, whose learning rate depends on the epoch. */
final class SmallRun {
  private SmallRun() {}

  /** Returns an uninitialised network; with {@code retained} below 1 it has dropout. */
  static MultiLayerNetwork network(long seed, double retained) {
    var base =
        TestModels.base(DOUBLE, new Adam(new ExponentialSchedule(ScheduleType.EPOCH, 0.02, 0.9)))
            .seed(seed);
    return TestModels.sequence(
        retained < 1 ? base.dropOut(retained) : base,
        InputType.feedForward(3),
        TestModels.dense(4),
        TestModels.softmax(2));
  }

  static DataSetIterator batches() {
    TestData data = new TestData(1, 18, DOUBLE);
    return new ListDataSetIterator<>(new DataSet(data.normal(3), data.oneHot(2)).asList(), 5);
  }

  /** Returns what plain DL4J ends with, from seed 1. */
  static MultiLayerNetwork unbroken(int epochs) {
    MultiLayerNetwork network = network(1, 1);
    network.init();
    network.fit(batches(), epochs);
    return network;
  }

  static void assertSame(Model found, Model expected, double tolerance) {
    assertThat(BaseOptimizer.getEpochCount(found)).isEqualTo(BaseOptimizer.getEpochCount(expected));
    Outcome.of(found, new double[0], null)
        .requireCloseTo(Outcome.of(expected, new double[0], null), tolerance);
  }
}
