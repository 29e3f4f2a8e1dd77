package org.dl4jdist.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.parallel.optimizer.UpdaterState;
import org.dl4jdist.parallel.shard.Holding;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Sgd;

/** A model with no network, in which every element's value tells its place and the step. */
final class NumberedState implements TrainingState {
  static final List<Parameter> MODEL =
      List.of(
          parameter("0_W", 'f', new Adam(), 7, 5),
          parameter("0_b", 'c', new Sgd(), 1, 2),
          parameter("conv/1_W", 'c', new Adam(), 3, 2, 2, 4));

  /** How the ranks divide each parameter. */
  enum Cut {
    REPLICATED,
    FLAT,
    FIRST_AXIS,
    LAST_AXIS;

    Shard of(Parameter parameter, int rank, int size) {
      int axis = this == FIRST_AXIS ? 0 : parameter.shape().length - 1;
      Parts parts =
          Parts.balanced(this == FLAT ? parameter.length() : parameter.shape()[axis], size);
      return switch (this) {
        case REPLICATED -> Shard.whole(parameter);
        case FLAT -> Shard.whole(parameter).slice(parts.offset(rank), parts.offset(rank + 1));
        case FIRST_AXIS, LAST_AXIS ->
            Shard.along(parameter, axis, parts.offset(rank), parts.offset(rank + 1));
      };
    }
  }

  private final List<Parameter> model;
  private final List<Holding> holdings = new ArrayList<>();
  private Position position;

  NumberedState(ProcessGroup world, Cut cut, int step) {
    this(MODEL, world, cut, step);
  }

  NumberedState(List<Parameter> model, ProcessGroup world, Cut cut, int step) {
    this.model = model;
    for (Parameter parameter : model) {
      Shard shard = cut.of(parameter, world.rank(), world.size());
      holdings.add(UpdaterState.fresh(shard, ShardData.zeros(shard).vector(), true));
    }
    moveTo(step);
  }

  static Parameter parameter(String name, char order, IUpdater updater, long... shape) {
    return new Parameter(name, shape, order, DataType.DOUBLE, UpdateRule.of(name, updater));
  }

  void moveTo(int step) {
    position = positionAt(step);
    for (Holding holding : holdings) {
      for (int tensor = 0; tensor < holding.tensors().size(); tensor++) {
        whole(holding.parameter(), tensor, step).copyTo(holding.tensors().get(tensor));
      }
    }
  }

  void assertIsAt(int step) {
    assertThat(position).isEqualTo(positionAt(step));
    for (Holding holding : holdings) {
      for (int tensor = 0;
          !holding.values().isEmpty() && tensor <= holding.state().size();
          tensor++) {
        ShardData expected = ShardData.zeros(holding.shard());
        whole(holding.parameter(), tensor, step).copyTo(expected);
        assertThat(holding.tensors().get(tensor).vector().dup().data().asDouble())
            .isEqualTo(expected.vector().dup().data().asDouble());
      }
    }
  }

  private static Position positionAt(int step) {
    return new Position(step, step / 2, step + 1L, Long.MIN_VALUE + step);
  }

  private static ShardData whole(Parameter parameter, int tensor, int step) {
    double[] numbers = new double[(int) parameter.length()];
    Arrays.setAll(numbers, i -> i + tensor / 4.0 + 1000.0 * step);
    INDArray vector = Nd4j.createFromArray(numbers);
    return new ShardData(Shard.whole(parameter), vector);
  }

  @Override
  public List<Parameter> parameters() {
    return model;
  }

  @Override
  public List<Holding> holdings() {
    return holdings;
  }

  @Override
  public Position position() {
    return position;
  }

  @Override
  public Description describe() {
    return new Description("SameDiff", "", "", null);
  }

  @Override
  public void restore(Position restored, Normalizer<?> normalizer) {
    position = restored;
  }
}
