package org.dl4jdist.testing;

import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.rnnSoftmax;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.List;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.RnnLossLayer;
import org.deeplearning4j.nn.conf.layers.SelfAttentionLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.LastTimeStep;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.conf.layers.recurrent.TimeDistributed;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.testing.TestModel.Trait;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Recurrent layers and attention, most with masks that leave the ranks very different work. */
final class SequenceModels {
  private static final int STEPS = 4;
  private static final InputType SERIES = InputType.recurrent(3, STEPS);

  private SequenceModels() {}

  static List<TestModel> all() {
    return List.of(
        TestModel.of(
            "LSTM with masks",
            type -> sequence(base(type, adam()), SERIES, lstm(4), dense(4), rnnSoftmax(3)),
            SequenceModels::tagged),
        TestModel.of(
                "truncated BPTT",
                SequenceModels::truncated,
                SequenceModels::tagged,
                Trait.TRUNCATED)
            .withSteps(10),
        TestModel.of(
            "bidirectional, to the last step",
            type ->
                sequence(
                    base(type, sgd()).l2(0.01),
                    SERIES,
                    new Bidirectional(Bidirectional.Mode.CONCAT, simple(3)),
                    new LastTimeStep(simple(4)),
                    softmax(3)),
            SequenceModels::classified),
        TestModel.of(
            "embedded sequences, pooled",
            SequenceModels::embedded,
            data -> set(data.indices(9, STEPS), data.oneHot(3), data.mask(STEPS), null)),
        TestModel.of(
            "time-distributed, with a loss for each step",
            type ->
                sequence(
                    base(type, adam()),
                    SERIES,
                    simple(4),
                    new TimeDistributed(dense(3)),
                    new RnnLossLayer.Builder(LossFunction.MCXENT)
                        .activation(Activation.SOFTMAX)
                        .build()),
            data -> set(data.normal(3, STEPS), data.oneHot(3, STEPS), null, data.mask(STEPS))),
        TestModel.of(
            "self-attention",
            type ->
                sequence(
                    base(type, adam()),
                    SERIES,
                    simple(4),
                    new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build(),
                    new GlobalPoolingLayer(PoolingType.AVG),
                    softmax(3)),
            SequenceModels::classified,
            Trait.SLOW));
  }

  static MultiDataSet tagged(TestData data) {
    INDArray mask = data.mask(STEPS);
    return set(data.normal(3, STEPS), data.oneHot(3, STEPS), mask, mask.dup());
  }

  private static MultiDataSet classified(TestData data) {
    return set(data.normal(3, STEPS), data.oneHot(3), data.mask(STEPS), null);
  }

  static LSTM lstm(int size) {
    return new LSTM.Builder().nOut(size).build();
  }

  static SimpleRnn simple(int size) {
    return new SimpleRnn.Builder().nOut(size).build();
  }

  private static Model truncated(DataType type) {
    return new MultiLayerNetwork(
        base(type, adam())
            .list(lstm(3), simple(3), rnnSoftmax(3))
            .setInputType(SERIES)
            .backpropType(BackpropType.TruncatedBPTT)
            .tBPTTLength(2)
            .build());
  }

  private static Model embedded(DataType type) {
    return new MultiLayerNetwork(
        base(type, adam())
            .list(
                new EmbeddingSequenceLayer.Builder().nIn(9).nOut(4).inputLength(STEPS).build(),
                new SimpleRnn.Builder().nIn(4).nOut(4).build(),
                new GlobalPoolingLayer(PoolingType.SUM),
                new OutputLayer.Builder().activation(Activation.SOFTMAX).nIn(4).nOut(3).build())
            .build());
  }
}
