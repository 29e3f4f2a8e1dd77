package org.dl4jdist.testing;

import static org.dl4jdist.testing.TestData.set;
import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.regression;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.constraint.NonNegativeConstraint;
import org.deeplearning4j.nn.conf.constraint.UnitNormConstraint;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.AutoEncoder;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.CenterLossOutputLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PReLULayer;
import org.deeplearning4j.nn.conf.layers.misc.ElementWiseMultiplicationLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.conf.layers.variational.VariationalAutoencoder;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.FineTuneConfiguration;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.dl4jdist.testing.TestModel.Trait;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.AMSGrad;
import org.nd4j.linalg.learning.config.AdaDelta;
import org.nd4j.linalg.learning.config.AdaGrad;
import org.nd4j.linalg.learning.config.AdaMax;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Nadam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ISchedule;
import org.nd4j.linalg.schedule.ScheduleType;

/** Feed-forward networks, which also cover the updaters and the rules around them. */
final class DenseModels {
  private static final InputType FIVE = InputType.feedForward(5);

  private DenseModels() {}

  static List<TestModel> all() {
    return List.of(
        classifier("MLP with SGD", type -> mlp(base(type, sgd()))),
        classifier(
            "MLP with Adam",
            type -> mlp(base(type, adam()).activation(Activation.RELU).biasInit(0.1))),
        classifier("an updater for each layer", DenseModels::everyUpdater),
        classifier("L1, L2, weight decay and schedules", DenseModels::regularized),
        classifier("each gradient normalisation", DenseModels::normalized, Trait.NORMALIZED),
        classifier("constraints", DenseModels::constrained),
        classifier(
            "sums in place of means",
            type -> mlp(base(type, new Sgd(0.01)).miniBatch(false).l2(0.01))),
        classifier("LayerNorm, PReLU and a loss layer", DenseModels::oddLayers),
        classifier("BatchNorm after dense layers", DenseModels::batchNorm, Trait.BATCH_NORM),
        classifier("center loss", DenseModels::centerLoss),
        classifier("frozen by TransferLearning", DenseModels::transferred, Trait.FROZEN),
        classifier("frozen with backprop", DenseModels::frozenInTheMiddle, Trait.FROZEN),
        classifier("autoencoders as hidden layers", DenseModels::autoencoders),
        TestModel.of(
            "embedding",
            type ->
                new MultiLayerNetwork(
                    base(type, adam())
                        .list(
                            new EmbeddingLayer.Builder().nIn(11).nOut(6).hasBias(true).build(),
                            new DenseLayer.Builder().nIn(6).nOut(5).build(),
                            new OutputLayer.Builder()
                                .activation(Activation.SOFTMAX)
                                .nIn(5)
                                .nOut(3)
                                .build())
                        .build()),
            data -> set(data.indices(11, 1), data.oneHot(3))),
        TestModel.of(
            "regression with a mask for each output",
            type -> sequence(base(type, adam()), FIVE, dense(6), dense(2), regression(4)),
            data -> set(data.normal(5), data.normal(4), null, data.mask(4))),
        TestModel.of(
            "SameDiff layer and a mean as the loss",
            type ->
                sequence(
                    base(type, sgd()).l2(0.01),
                    FIVE,
                    dense(4),
                    new UserLayers.Affine(4, 3),
                    new UserLayers.Loss(true)),
            data -> set(data.normal(5), data.normal(3)),
            Trait.SLOW),
        TestModel.of(
            "a sum as a SameDiff loss",
            type ->
                sequence(base(type, adam()), FIVE, dense(4), dense(3), new UserLayers.Loss(false)),
            data -> set(data.normal(5), data.normal(3)),
            Trait.SLOW));
  }

  private static TestModel classifier(
      String name, Function<DataType, Model> builder, Trait... traits) {
    return TestModel.of(name, builder, data -> set(data.normal(5), data.oneHot(3)), traits);
  }

  private static MultiLayerNetwork mlp(NeuralNetConfiguration.Builder base) {
    return sequence(base, FIVE, dense(8), dense(7), dense(6), softmax(3));
  }

  private static Model everyUpdater(DataType type) {
    List<Layer> layers = new ArrayList<>();
    for (IUpdater updater :
        List.of(
            new Nesterovs(0.02, 0.9),
            new RmsProp(0.005, 0.95, 1e-4),
            new AdaGrad(0.02, 1e-4),
            new AdaDelta(0.95, 1e-5),
            new AdaMax(0.005, 0.9, 0.999, 1e-4),
            new Nadam(0.005, 0.9, 0.999, 1e-4),
            new AMSGrad(0.005, 0.9, 0.999, 1e-4))) {
      layers.add(new DenseLayer.Builder().nOut(4).updater(updater).build());
    }
    layers.add(
        new OutputLayer.Builder()
            .activation(Activation.SOFTMAX)
            .nOut(3)
            .biasUpdater(sgd())
            .build());
    return sequence(base(type, adam()), FIVE, layers.toArray(Layer[]::new));
  }

  private static Model regularized(DataType type) {
    ISchedule rate = new ExponentialSchedule(ScheduleType.ITERATION, 0.05, 0.9);
    return sequence(
        base(type, new Nesterovs(rate, 0.8)),
        FIVE,
        new DenseLayer.Builder().nOut(6).l1(0.01).l2Bias(0.02).build(),
        new DenseLayer.Builder().nOut(6).l2(0.03).activation(Activation.SWISH).build(),
        new DenseLayer.Builder().hasBias(false).nOut(4).weightDecay(0.1).updater(adam()).build(),
        softmax(3));
  }

  private static Model normalized(DataType type) {
    List<Layer> layers = new ArrayList<>();
    for (GradientNormalization kind : GradientNormalization.values()) {
      layers.add(
          new DenseLayer.Builder()
              .nOut(4)
              .gradientNormalization(kind)
              .gradientNormalizationThreshold(0.05)
              .build());
    }
    layers.add(softmax(3));
    return sequence(base(type, new Sgd(0.02)), FIVE, layers.toArray(Layer[]::new));
  }

  private static Model constrained(DataType type) {
    return sequence(
        base(type, adam()),
        FIVE,
        new DenseLayer.Builder().nOut(6).constrainWeights(new MaxNormConstraint(0.7, 1)).build(),
        new DenseLayer.Builder()
            .nOut(5)
            .constrainWeights(new UnitNormConstraint(0))
            .constrainBias(new NonNegativeConstraint())
            .build(),
        softmax(3));
  }

  private static Model oddLayers(DataType type) {
    return sequence(
        base(type, adam()),
        FIVE,
        new DenseLayer.Builder().nOut(6).hasLayerNorm(true).build(),
        new PReLULayer.Builder().inputShape(6).build(),
        new ElementWiseMultiplicationLayer.Builder().nIn(6).nOut(6).build(),
        new DenseLayer.Builder().nOut(3).activation(Activation.RELU).biasInit(0.5).build(),
        new ActivationLayer(Activation.SOFTSIGN),
        new LossLayer.Builder(LossFunction.XENT).activation(Activation.SIGMOID).build());
  }

  private static Model batchNorm(DataType type) {
    return sequence(
        base(type, sgd()),
        FIVE,
        dense(6),
        new BatchNormalization.Builder().eps(0.01).build(),
        dense(5),
        new BatchNormalization.Builder().eps(0.01).useLogStd(false).decay(0.8).build(),
        softmax(3));
  }

  private static Model centerLoss(DataType type) {
    return sequence(
        base(type, sgd()),
        FIVE,
        dense(6),
        dense(4),
        new CenterLossOutputLayer.Builder(LossFunction.MCXENT)
            .activation(Activation.SOFTMAX)
            .alpha(0.5)
            .lambda(0.1)
            .nOut(3)
            .build());
  }

  private static Model transferred(DataType type) {
    MultiLayerNetwork original = mlp(base(type, adam()).l2(0.01));
    original.init();
    return new TransferLearning.Builder(original)
        .fineTuneConfiguration(new FineTuneConfiguration.Builder().seed(7).updater(adam()).build())
        .setFeatureExtractor(1)
        .build();
  }

  private static Model frozenInTheMiddle(DataType type) {
    return sequence(
        base(type, adam()),
        FIVE,
        dense(6),
        new FrozenLayerWithBackprop(dense(5)),
        dense(4),
        softmax(3));
  }

  private static Model autoencoders(DataType type) {
    return sequence(
        base(type, adam()),
        FIVE,
        new AutoEncoder.Builder().nOut(6).corruptionLevel(0).build(),
        new VariationalAutoencoder.Builder()
            .encoderLayerSizes(5)
            .decoderLayerSizes(5)
            .nOut(4)
            .build(),
        softmax(3));
  }
}
