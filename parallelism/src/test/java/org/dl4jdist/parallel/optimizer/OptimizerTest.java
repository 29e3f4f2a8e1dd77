package org.dl4jdist.parallel.optimizer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.TrainingConfig;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.constraint.BaseConstraint;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.constraint.MinMaxNormConstraint;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Peers;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.dl4jdist.parallel.shard.Vectors;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.GradientUpdater;
import org.nd4j.linalg.learning.config.AMSGrad;
import org.nd4j.linalg.learning.config.AdaDelta;
import org.nd4j.linalg.learning.config.AdaGrad;
import org.nd4j.linalg.learning.config.AdaMax;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Nadam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;

class OptimizerTest {
  private static final int EXAMPLES = 6;

  private interface Setup extends UnaryOperator<NeuralNetConfiguration.Builder> {}

  /** A user's updater with two slots that it can only take as one array. */
  public static final class UsersAdam extends Adam {
    private static final long serialVersionUID = 1;

    @Override
    public GradientUpdater<?> instantiate(Map<String, INDArray> state, boolean initialize) {
      throw new UnsupportedOperationException();
    }

    @Override
    public UsersAdam clone() {
      return new UsersAdam();
    }
  }

  static Stream<Named<Setup>> setups() {
    var decaying = new ExponentialSchedule(ScheduleType.ITERATION, 0.05, 0.7);
    List<Named<Setup>> setups = new ArrayList<>();
    for (IUpdater updater :
        List.of(
            new Sgd(decaying),
            new Nesterovs(0.05, decaying),
            new RmsProp(0.01),
            new AdaGrad(0.05),
            new Adam(decaying),
            new AdaDelta(),
            new AdaMax(0.01),
            new Nadam(0.01),
            new AMSGrad(0.01),
            new UsersAdam())) {
      String name = updater.getClass().getSimpleName();
      setups.add(Named.of(name + ", L1, L2", b -> b.updater(updater).l1(0.01).l2(0.02)));
      setups.add(
          Named.of(
              name + ", weight decay, clamped",
              b ->
                  b.updater(updater)
                      .weightDecay(0.1)
                      .gradientNormalization(GradientNormalization.ClipElementWiseAbsoluteValue)
                      .gradientNormalizationThreshold(0.0625)));
    }
    for (GradientNormalization normalization : GradientNormalization.values()) {
      setups.add(
          Named.of(
              normalization.name(),
              b ->
                  b.updater(new Nesterovs(0.1, 0.9))
                      .gradientNormalization(normalization)
                      .gradientNormalizationThreshold(0.125)));
    }
    setups.add(Named.of("two blocks", b -> b.updater(new Adam(0.01)).biasUpdater(new Adam(0.1))));
    setups.add(Named.of("max norm", b -> b.constrainWeights(new MaxNormConstraint(0.3, 1))));
    setups.add(
        Named.of("min-max", b -> b.constrainWeights(new MinMaxNormConstraint(0.2, 0.3, 0.9, 1))));
    return setups.stream();
  }

  @ParameterizedTest
  @MethodSource("setups")
  void updatingInPiecesEqualsDl4j(Setup setup) {
    compare(setup, DataType.DOUBLE, 1e-11);
  }

  @Test
  void theFusedUpdatersEqualDl4jInFloat() {
    for (IUpdater updater :
        List.of(new Nesterovs(), new RmsProp(1e-3, 0.9, 1e-3), new Adam(1e-3, 0.9, 0.999, 1e-3))) {
      compare(b -> b.updater(updater).l1(0.01).weightDecay(0.1), DataType.FLOAT, 1e-5);
    }
  }

  private static void compare(Setup setup, DataType type, double tolerance) {
    MultiLayerNetwork plain = network(setup, type);
    MultiLayerNetwork ours = network(setup, type);
    List<Parameter> model = parameters(ours);
    List<Part> parts = new ArrayList<>();
    long start = 0;
    for (Holding holding :
        UpdaterState.ofFlat(model, ours.params(), ours.getUpdater().getStateViewArray())) {
      long length = holding.shard().length();
      Part part =
          new Part(holding, Vectors.range(ours.getFlattenedGradients(), start, start + length));
      parts.addAll(List.of(part.slice(0, 1), part.slice(1, 1), part.slice(1, length)));
      start += length;
    }
    List<Holding> holdings = parts.stream().map(Part::holding).toList();
    Optimizer optimizer = new Optimizer(model, Peers.NONE, Optimizer.Options.DEFAULT);
    for (int step = 0; step < 4; step++) {
      INDArray features = Nd4j.rand(type, EXAMPLES, 40);
      INDArray labels = Nd4j.rand(type, EXAMPLES, 2);
      assertThat(Optimizer.regularizationScore(holdings, step, 0))
          .isCloseTo(plain.calcRegularizationScore(true), within(10 * tolerance));
      plain.fit(features, labels);
      ours.setInput(features);
      ours.setLabels(labels);
      ours.computeGradientAndScore();
      assertThat(optimizer.step(new Update(step, 0, EXAMPLES, 1), parts)).isTrue();
      optimizer.constrain(holdings);
    }
    assertThat(distance(ours.params(), plain.params())).isLessThan(tolerance);
    INDArray state = plain.getUpdater().getStateViewArray();
    if (state != null) {
      assertThat(distance(ours.getUpdater().getStateViewArray(), state)).isLessThan(tolerance);
    }
  }

  private static double distance(INDArray first, INDArray second) {
    return first.sub(second).norm2Number().doubleValue();
  }

  /** The first weights span two tiles. BatchNorm brings pseudo-gradients. */
  private static MultiLayerNetwork network(Setup setup, DataType type) {
    var net =
        new MultiLayerNetwork(
            setup
                .apply(new NeuralNetConfiguration.Builder().seed(3).dataType(type))
                .activation(Activation.TANH)
                .list()
                .layer(new DenseLayer.Builder().nIn(40).nOut(30).build())
                .layer(new BatchNormalization.Builder().nIn(30).nOut(30).build())
                .layer(
                    new OutputLayer.Builder(LossFunction.MSE)
                        .nIn(30)
                        .nOut(2)
                        .activation(Activation.IDENTITY)
                        .build())
                .build());
    net.init();
    return net;
  }

  private static List<Parameter> parameters(MultiLayerNetwork net) {
    List<Parameter> model = new ArrayList<>();
    for (Layer layer : net.getLayers()) {
      TrainingConfig config = layer.getConfig();
      var constraints = layer.conf().getLayer().getConstraints();
      layer
          .paramTable()
          .forEach(
              (key, values) -> {
                var regularization = config.getRegularizationByParam(key);
                var rule =
                    new UpdateRule(
                        layer.updaterDivideByMinibatch(key)
                            ? UpdateRule.Role.TRAINED
                            : UpdateRule.Role.STATISTIC,
                        config.getUpdaterByParam(key),
                        regularization == null ? List.of() : regularization,
                        config.getLayerName(),
                        config.getGradientNormalization(),
                        config.getGradientNormalizationThreshold(),
                        Stream.ofNullable(constraints)
                            .flatMap(List::stream)
                            .filter(constraint -> constraint.getParams().contains(key))
                            .map(BaseConstraint.class::cast)
                            .toList());
                String name = layer.getIndex() + "_" + key;
                model.add(
                    new Parameter(
                        name, values.shape(), values.ordering(), values.dataType(), rule));
              });
    }
    return model;
  }

  private static Part part(String name, IUpdater updater, double... gradient) {
    long[] shape = {gradient.length};
    var parameter = new Parameter(name, shape, 'c', DataType.DOUBLE, UpdateRule.of(name, updater));
    INDArray values = Vectors.zeros(DataType.DOUBLE, gradient.length);
    return new Part(
        UpdaterState.fresh(Shard.whole(parameter), values, true), Nd4j.createFromArray(gradient));
  }

  private static boolean step(Optimizer.Options options, Peers peers, Part... parts) {
    List<Parameter> model = Stream.of(parts).map(part -> part.holding().parameter()).toList();
    return new Optimizer(model, peers, options).step(new Update(0, 0, 2, 1), List.of(parts));
  }

  @Test
  void theWholeModelIsClippedByTheNormOverAllRanks() {
    Part first = part("a", new Sgd(1), 6, 0);
    Part second = part("b", new Sgd(1), 0, 8);
    // Three more ranks with the same squares make a norm of 10.
    step(new Optimizer.Options(1, false, true), squares -> squares.muli(4), first, second);
    assertThat(first.holding().values().getDouble(0)).isCloseTo(-0.3, within(1e-15));
    assertThat(second.holding().values().getDouble(1)).isCloseTo(-0.4, within(1e-15));
    assertThat(second.gradient().getDouble(1)).isCloseTo(0.4, within(1e-15));
  }

  @Test
  void aStepThatIsNotFiniteChangesNeitherValuesNorState() {
    for (double bad : new double[] {Double.NaN, Double.NEGATIVE_INFINITY}) {
      Part good = part("a", new Adam(), 1, 2);
      var options = new Optimizer.Options(Double.POSITIVE_INFINITY, true, false);
      assertThat(step(options, Peers.NONE, good, part("b", new Adam(), 1, bad))).isFalse();
      assertThat(good.holding().tensors())
          .allSatisfy(tensor -> assertThat(tensor.vector().toDoubleVector()).containsOnly(0));
    }
  }

  @Test
  void aLearningRateSetInMidRunTakesEffect() {
    Sgd updater = new Sgd(1);
    Part part = part("a", updater, 2, 2);
    step(Optimizer.Options.DEFAULT, Peers.NONE, part);
    updater.setLrAndSchedule(0.25, null);
    step(Optimizer.Options.DEFAULT, Peers.NONE, part);
    assertThat(part.holding().values().toDoubleVector()).containsOnly(-1.25);
  }

  @Test
  void anUpdaterWhoseStateIsNotPerElementIsRefusedByName() {
    IUpdater odd =
        new Nesterovs() {
          private static final long serialVersionUID = 1;

          @Override
          public long stateSize(long parameters) {
            return parameters + 1;
          }
        };
    var parameter =
        new Parameter("0_W", new long[] {5}, 'c', DataType.FLOAT, UpdateRule.of("0", odd));
    assertThatThrownBy(
            () -> new Optimizer(List.of(parameter), Peers.NONE, Optimizer.Options.DEFAULT))
        .hasMessageContainingAll("0_W", "cannot be distributed");
  }
}
