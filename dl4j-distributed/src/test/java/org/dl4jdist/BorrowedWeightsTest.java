package org.dl4jdist;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.testing.SameResult.ranks;

import java.util.List;
import org.deeplearning4j.nn.api.Model;
import org.dl4jdist.parallel.data.ReplicatedWeights;
import org.dl4jdist.parallel.input.Sharing;
import org.dl4jdist.parallel.input.Source;
import org.dl4jdist.parallel.network.Batch;
import org.dl4jdist.parallel.network.Network;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.optimizer.Update;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.step.Action;
import org.dl4jdist.parallel.step.Boundary;
import org.dl4jdist.parallel.step.Layout;
import org.dl4jdist.parallel.step.Session;
import org.dl4jdist.parallel.step.Setup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Trainer;
import org.dl4jdist.parallel.step.Visit;
import org.dl4jdist.parallel.step.Weights;
import org.dl4jdist.testing.Oracle;
import org.dl4jdist.testing.Outcome;
import org.dl4jdist.testing.SameResult;
import org.dl4jdist.testing.TestModel;
import org.dl4jdist.testing.TestModels;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The seams that ZeRO-3 and pipelines rely on, at their least convenient. */
class BorrowedWeightsTest {
  /** Lends each visit a new copy of the parameters, and spoils it afterwards. */
  private static final class Lender implements Weights {
    private final Weights owner;
    private INDArray parameters;
    private INDArray gradients;

    Lender(Weights owner) {
      this.owner = owner;
    }

    @Override
    public void begin(List<Visit> visits, long examples) {
      owner.begin(visits, examples);
    }

    @Override
    public boolean acquire(Visit visit) {
      Unit unit = visit.unit();
      parameters = unit.parameters();
      gradients = unit.gradients();
      unit.bind(parameters.dup(), visit.writesGradient() ? gradients : null);
      return owner.acquire(visit);
    }

    @Override
    public void release(Visit visit) {
      visit.unit().parameters().assign(Double.NaN);
      visit.unit().bind(parameters, gradients);
      owner.release(visit);
    }

    @Override
    public boolean update(Update update) {
      return owner.update(update);
    }

    @Override
    public void constrain() {
      owner.constrain();
    }

    @Override
    public List<Holding> holdings() {
      return owner.holdings();
    }

    @Override
    public List<INDArray> replicated() {
      return owner.replicated();
    }

    @Override
    public Network.Sharded sharded() {
      return owner.sharded();
    }

    @Override
    public void close() {
      owner.close();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "MLP with Adam",
        "CNN",
        "truncated BPTT, 10 steps",
        "bidirectional, to the last step",
        "graph with skip edges",
        "SameDiff layer and a mean as the loss"
      })
  void twoMicroBatchesInFlightWithWeightsUnboundBetweenUsesEqualPlainDl4j(String name) {
    TestModel model = TestModels.named(name);
    Outcome expected = Oracle.of(model, DataType.DOUBLE);
    ranks(1)
        .run(
            world -> {
              Network<Model> network = Network.of(model.build(DataType.DOUBLE));
              List<Action> actions =
                  List.of(
                      Action.forward(0, 0),
                      Action.forward(0, 1),
                      Action.backward(0, 0),
                      Action.backward(0, 1));
              Layout layout =
                  new Layout(
                      network.graph(), List.of(network.graph().nodes()), actions, Boundary.NONE);
              Setup setup =
                  new Setup(
                      network,
                      layout,
                      Setup.mesh(world, 1, 1, 1),
                      0,
                      Optimizer.Options.DEFAULT,
                      Spans.OFF);
              Weights weights =
                  new Lender(
                      new ReplicatedWeights(
                          setup, Strategy.dataParallel().choices().bucketOptions()));
              try (Session session = new Session(setup, weights, false)) {
                Trainer trainer = new Trainer(session, 0);
                for (int step = 0; step < model.steps(); step++) {
                  Batch batch = Batch.of(model.batch(step, DataType.DOUBLE));
                  trainer.fit(Source.once(() -> batch), Sharing.SAME);
                }
              }
              assertThat(
                      Outcome.distance(
                          Outcome.values(network.model().params()), expected.parameters()))
                  .isBetween(0.0, SameResult.TOLERANCE);
            });
  }
}
