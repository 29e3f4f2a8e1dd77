package org.dl4jdist.parallel.network;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.dl4jdist.parallel.shard.ShardData;
import org.dl4jdist.parallel.shard.UpdateRule;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A unit that drives DL4J's own layer or vertex objects.
 *
 * <p>Such an object remembers one forward pass and is built over fixed parameters. So each tape has
 * an instance to itself; and if the unit is bound to other parameters by the time of backward, a
 * new instance repeats the forward pass, with the same random numbers.
 *
 * @param <T> the kind of object
 */
abstract class InstanceUnit<T> extends Unit {
  private final Deque<Instance<T>> unused = new ArrayDeque<>();

  private static final class Instance<T> {
    final T object;
    final @Nullable INDArray parameters;
    @Nullable INDArray gradients;

    Instance(T object, @Nullable INDArray parameters) {
      this.object = object;
      this.parameters = parameters;
    }
  }

  /**
   * What a backward pass gives.
   *
   * @param toInputs may hold nulls, where DL4J gives no gradient
   */
  record Gradients(List<@Nullable INDArray> toInputs, double loss) {}

  InstanceUnit(String name, List<Slot> slots) {
    super(name, slots);
  }

  abstract T instantiate(@Nullable INDArray parameters);

  abstract void setGradients(T object, INDArray gradients);

  abstract @Nullable Activation forward(T object, List<Activation> inputs, Pass pass);

  abstract Gradients backward(T object, @Nullable INDArray gradient, Pass pass);

  /** Makes the object forget its pass. */
  abstract void clear(T object);

  @Override
  public final Tape forward(List<Activation> inputs, Pass pass) {
    return new InstanceTape(inputs, pass);
  }

  private @Nullable INDArray bound() {
    return length() == 0 ? null : parameters();
  }

  @SuppressWarnings("ReferenceEquality") // An instance is tied to one array, whatever its values.
  private boolean fits(Instance<T> instance) {
    return instance.parameters == bound();
  }

  private Instance<T> take() {
    unused.removeIf(instance -> !fits(instance));
    return unused.isEmpty()
        ? Arena.outside(() -> new Instance<>(instantiate(bound()), bound()))
        : unused.pop();
  }

  private final class InstanceTape implements Tape {
    private final List<Activation> inputs;
    private final Pass pass;
    private final @Nullable Activation output;
    private Instance<T> instance = take();
    private double loss;

    InstanceTape(List<Activation> inputs, Pass pass) {
      this.inputs = inputs;
      this.pass = pass;
      this.output = run();
    }

    private @Nullable Activation run() {
      return forward(instance.object, inputs, pass);
    }

    @Override
    public @Nullable Activation output() {
      return output;
    }

    @Override
    public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
      if (!fits(instance)) {
        instance = take();
        pass.seedRandom(name());
        run();
      }
      // A loss draws its dropout only now.
      pass.seedRandom(name());
      return pass.arena().briefly(() -> differentiate(gradient, request));
    }

    private List<INDArray> differentiate(@Nullable INDArray gradient, Request request) {
      if (length() > 0) {
        attachGradients();
      }
      // DL4J overwrites gradients, so an earlier sum is put aside.
      INDArray earlier = trainable() && request.accumulate() ? gradients().dup() : null;
      Gradients result = InstanceUnit.this.backward(instance.object, gradient, pass);
      loss = result.loss();
      if (trainable()) {
        weighStatistics();
      }
      if (earlier != null) {
        gradients().addi(earlier);
      }
      List<INDArray> toInputs = new ArrayList<>();
      for (int i = 0; request.toInputs() && i < inputs.size(); i++) {
        toInputs.add(own(result.toInputs().get(i), inputs.get(i).values()));
      }
      return toInputs;
    }

    /** Returns a gradient in the arena that is no view, as the next layer gets it in DL4J. */
    private INDArray own(@Nullable INDArray gradient, INDArray input) {
      Arena arena = pass.arena();
      if (gradient == null) {
        return arena.inside(() -> Nd4j.zerosLike(input));
      }
      return gradient.isView() ? arena.copy(gradient) : arena.keep(gradient);
    }

    @SuppressWarnings("ReferenceEquality") // As in fits.
    private void attachGradients() {
      INDArray wanted = trainable() ? gradients() : instance.gradients;
      if (wanted == null) {
        // A frozen layer that passes gradients on still needs somewhere to write its own.
        wanted = Vectors.zeros(parameters().dataType(), length());
      }
      if (wanted != instance.gradients) {
        setGradients(instance.object, wanted);
        instance.gradients = wanted;
      }
    }

    /** Makes the sum of pseudo-gradients over all shares their mean, weighted by examples. */
    private void weighStatistics() {
      if (pass.weight() == 1 || slots().stream().noneMatch(InstanceUnit::isStatistic)) {
        return;
      }
      List<ShardData> parts = split(gradients());
      for (int i = 0; i < parts.size(); i++) {
        if (isStatistic(slots().get(i))) {
          parts.get(i).vector().muli(pass.weight());
        }
      }
    }

    @Override
    public double loss() {
      return loss;
    }

    @Override
    public void discard() {
      clear(instance.object);
      unused.push(instance);
    }
  }

  private static boolean isStatistic(Slot slot) {
    return slot.parameter().rule().role() == UpdateRule.Role.STATISTIC;
  }
}
