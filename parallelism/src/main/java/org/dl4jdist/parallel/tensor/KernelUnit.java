package org.dl4jdist.parallel.tensor;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.deeplearning4j.exception.DL4JInvalidInputException;
import org.dl4jdist.layers.kernel.Context;
import org.dl4jdist.layers.kernel.Gradients;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Matrices;
import org.dl4jdist.layers.kernel.Range;
import org.dl4jdist.layers.kernel.Weight;
import org.dl4jdist.layers.kernel.Weights;
import org.dl4jdist.parallel.network.Activation;
import org.dl4jdist.parallel.network.Arena;
import org.dl4jdist.parallel.network.Pass;
import org.dl4jdist.parallel.network.Slot;
import org.dl4jdist.parallel.network.Tape;
import org.dl4jdist.parallel.network.Unit;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.dl4jdist.parallel.network.Views;
import org.dl4jdist.parallel.shard.Box;
import org.dl4jdist.parallel.shard.Parameter;
import org.dl4jdist.parallel.shard.Shard;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Runs this rank's part of a layer in the training step. */
final class KernelUnit extends Unit {
  private final Kernel kernel;
  private final List<Weight> stored;
  private final Views<Map<String, INDArray>> weightViews = new Views<>(this::cut);
  private final Views<Map<String, INDArray>> gradientViews = new Views<>(this::cut);
  private final DataType type;
  private final @Nullable Loss loss;
  private final @Nullable Tie tie;

  /** How the kernel names the tied table. */
  private final @Nullable Weight tied;

  KernelUnit(Node node, Kernel kernel, @Nullable Loss loss, @Nullable Tie tie) {
    super(node.name(), slots(node, stored(kernel, tie), tie));
    this.kernel = kernel;
    this.stored = stored(kernel, tie);
    this.type = slots().get(0).parameter().type();
    this.loss = loss;
    this.tie = tie;
    this.tied = tie == null ? null : kernel.weights().get(0);
  }

  private static List<Weight> stored(Kernel kernel, @Nullable Tie tie) {
    boolean copies = tie != null && tie.isCopied();
    return kernel.weights().stream()
        .filter(weight -> copies || weight.role() != Weight.Role.BORROWED)
        .toList();
  }

  private static List<Slot> slots(Node node, List<Weight> weights, @Nullable Tie tie) {
    // A kernel names the layer's own parameters in the order in which the layer stores them.
    Iterator<Slot> own = node.unit().slots().iterator();
    List<Slot> slots = new ArrayList<>();
    for (Weight weight : weights) {
      boolean borrowed = weight.role() == Weight.Role.BORROWED;
      Parameter parameter = borrowed ? Objects.requireNonNull(tie).table() : own.next().parameter();
      // DL4J keeps some vectors as matrices of one row.
      int skipped = parameter.bounds().axes() - weight.axes().size();
      Box box = parameter.bounds();
      for (int axis = 0; axis < weight.axes().size(); axis++) {
        Range range = weight.axes().get(axis);
        box = box.with(axis + skipped, range.from(), range.to());
      }
      boolean split = box.length() < parameter.length();
      slots.add(new Slot(new Shard(parameter, List.of(box)), split, borrowed));
    }
    return slots;
  }

  @Nullable Tie tie() {
    return tie;
  }

  @Override
  public Tape forward(List<Activation> inputs, Pass pass) {
    Activation input = inputs.get(0);
    INDArray labelMask = loss == null ? null : pass.batch().labelMask(loss.output());
    INDArray mask = loss == null || loss.trainsUnderFeatureMask() ? input.mask() : null;
    mask = labelMask != null ? labelMask : mask;
    if (loss == null || !pass.training()) {
      Kernel.Result result = run(input, mask, null, pass);
      return new KernelTape(result, input.with(result.output()), 0, pass);
    }
    INDArray labels = pass.batch().label(loss.output());
    if (labels == null) {
      throw new DL4JInvalidInputException("Layer '" + name() + "' got no labels");
    }
    Kernel.Result result = run(input, mask, labels, pass);
    Kernel.Result scored = result;
    if (mask != null && labelMask == null && !loss.scoresUnderFeatureMask()) {
      pass.seedRandom(name());
      scored = run(input, null, labels, pass);
    }
    return new KernelTape(result, null, loss.part(scored.output(), input.values(), pass), pass);
  }

  private Kernel.Result run(
      Activation input, @Nullable INDArray mask, @Nullable INDArray labels, Pass pass) {
    Pass.Step step = pass.step();
    Context context =
        new Context(name(), type, step.training(), step.iteration(), step.epoch(), mask, labels, 1);
    return kernel.forward(input.values(), boundWeights(), context);
  }

  private Map<String, INDArray> cut(INDArray flat) {
    return Weight.views(stored, flat);
  }

  private Weights boundWeights() {
    Map<String, INDArray> views = new HashMap<>(weightViews.of(parameters()));
    if (tie != null && tied != null && !stored.contains(tied)) {
      views.put(tied.key(), tie.lentRows(tied.axes().get(0)));
    }
    return new Weights(views);
  }

  private Gradients boundGradients(boolean accumulate) {
    Map<String, INDArray> views = new HashMap<>(gradientViews.of(gradients()));
    Set<String> adding = new HashSet<>(accumulate ? views.keySet() : Set.of());
    if (tie != null && tied != null) {
      INDArray own = views.put(tied.key(), tie.partialSum(tied.shape()));
      adding.add(tied.key());
      if (own != null && !accumulate) {
        own.assign(0);
      }
    }
    return new Gradients(views, adding);
  }

  @Override
  public boolean defersGradient() {
    return tie != null && tie.isTrained() && stored.contains(tied);
  }

  @Override
  public void finishGradient(boolean accumulate) {
    contributeNothing(accumulate);
    INDArray own = gradientViews.of(gradients()).get(Objects.requireNonNull(tied).key());
    Objects.requireNonNull(tie).addTotalTo(Objects.requireNonNull(own));
  }

  private final class KernelTape implements Tape {
    private final Kernel.Result result;
    private final @Nullable Activation output;
    private final double score;
    private final Pass pass;

    KernelTape(Kernel.Result result, @Nullable Activation output, double score, Pass pass) {
      this.result = result;
      this.output = output;
      this.score = score;
      this.pass = pass;
    }

    @Override
    public @Nullable Activation output() {
      return output;
    }

    @Override
    public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
      if (gradient == null && loss == null) {
        throw new IllegalStateException(
            "The network cannot be trained: its output '" + name() + "' is not an output layer");
      }
      Arena arena = pass.arena();
      return arena.briefly(
          () -> {
            INDArray toInput =
                result
                    .backward()
                    .run(
                        gradient == null ? result.output() : gradient,
                        boundWeights(),
                        boundGradients(request.accumulate()),
                        request.toInputs());
            return request.toInputs()
                ? List.of(arena.inside(() -> Matrices.copy(toInput)))
                : List.<INDArray>of();
          });
    }

    @Override
    public double loss() {
      return score;
    }
  }
}
