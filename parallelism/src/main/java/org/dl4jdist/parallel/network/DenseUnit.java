package org.dl4jdist.parallel.network;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.deeplearning4j.exception.DL4JInvalidInputException;
import org.deeplearning4j.nn.conf.dropout.IDropout;
import org.deeplearning4j.nn.conf.layers.BaseLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.activations.impl.ActivationRReLU;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.LossUtil;

/**
 * DL4J's DenseLayer and OutputLayer in the fewest matrix products: three, or two where nobody reads
 * the input's gradient. DL4J's own repeat the forward product in backward and again for the score.
 */
final class DenseUnit extends Unit {
  private static final IActivation RELU = new ActivationReLU();

  private final FeedForwardLayer layer;
  private final IActivation activation;
  private final @Nullable ILossFunction lossFunction;
  private final LayerBlueprint blueprint;
  private final Views weights = new Views();
  private final Views weightGradients = new Views();

  /** Keeps the views of a flat array for as long as the same one is bound. */
  private final class Views {
    private @Nullable INDArray flat;
    private List<INDArray> matrices = List.of();

    /** Returns the weights, and the bias as a row if there is one. */
    @SuppressWarnings("ReferenceEquality") // Views belong to one array, whatever its values.
    List<INDArray> of(INDArray bound) {
      if (bound != flat) {
        flat = bound;
        matrices =
            split(bound).stream()
                .map(
                    part ->
                        part.vector()
                            .reshape(
                                'f', part.vector().length() / layer.getNOut(), layer.getNOut()))
                .toList();
      }
      return matrices;
    }
  }

  static boolean supports(LayerBlueprint blueprint) {
    Class<?> type = blueprint.layer().getClass();
    boolean dense = type == DenseLayer.class && blueprint.output() < 0;
    boolean output = type == OutputLayer.class && blueprint.output() >= 0;
    return (dense || output)
        && blueprint.layer() instanceof BaseLayer layer
        && isPlain(blueprint, layer)
        && !(layer instanceof DenseLayer plain && plain.hasLayerNorm());
  }

  /**
   * Returns whether a layer is trained, has no noise on its weights, and a stateless activation.
   */
  static boolean isPlain(LayerBlueprint blueprint, BaseLayer layer) {
    return !blueprint.frozen()
        && layer.getWeightNoise() == null
        && LayerConfigs.isStock(layer.getActivationFn().getClass())
        && !(layer.getActivationFn() instanceof ActivationRReLU);
  }

  /**
   * Applies an activation, and leaves in {@code sums} what its backward pass needs: the sums; or,
   * with no copy, the result of a ReLU, whose slope shows there too.
   */
  static INDArray activate(IActivation activation, INDArray sums, boolean training) {
    boolean inPlace =
        !training || RELU.equals(activation) || activation instanceof ActivationIdentity;
    return activation.getActivation(inPlace ? sums : sums.dup(sums.ordering()), training);
  }

  DenseUnit(LayerBlueprint blueprint, List<Slot> slots) {
    super(blueprint.name(), slots);
    this.blueprint = blueprint;
    layer = (FeedForwardLayer) blueprint.layer();
    activation = layer.getActivationFn();
    lossFunction =
        layer instanceof OutputLayer output ? OneRowLoss.around(output.getLossFn()) : null;
  }

  @Override
  public boolean fillsGradient() {
    return true;
  }

  @Override
  public Tape forward(List<Activation> inputs, Pass pass) {
    return new DenseTape(inputs.get(0), pass);
  }

  private INDArray matrix(long rows, long columns) {
    return Nd4j.createUninitialized(blueprint.type(), new long[] {rows, columns}, 'f');
  }

  private INDArray check(INDArray input) {
    if (input.rank() != 2 || input.size(1) != layer.getNIn()) {
      throw new DL4JInvalidInputException(
          String.format(
              "Layer '%s' needs a matrix with %d columns, but its input has shape %s. Check the"
                  + " data, nIn and setInputType.",
              name(), layer.getNIn(), Arrays.toString(input.shape())));
    }
    return input.castTo(blueprint.type());
  }

  private void applyMask(INDArray values, @Nullable INDArray mask) {
    if (mask != null) {
      LossUtil.applyMask(values, mask.castTo(blueprint.type()));
    }
  }

  private final class DenseTape implements Tape {
    private final Pass pass;
    private final @Nullable IDropout dropout;
    private final @Nullable INDArray mask;
    private final INDArray input;

    /** Products with this column add and sum rows faster than ND4J's broadcasts do. */
    private final INDArray ones;

    /** As {@link DenseUnit#activate} leaves them. */
    private final INDArray sums;

    private final @Nullable Activation output;
    private double loss;

    DenseTape(Activation in, Pass pass) {
      this.pass = pass;
      INDArray labelMask = lossFunction == null ? null : pass.batch().labelMask(blueprint.output());
      mask = labelMask == null ? in.mask() : labelMask;
      dropout = pass.training() && layer.getIDropout() != null ? layer.getIDropout().clone() : null;
      input = drop(check(in.values()));
      ones = matrix(input.size(0), 1).assign(1);
      sums = multiply();
      applyMask(sums, mask);
      output = lossFunction != null && pass.training() ? null : in.with(activate());
    }

    private INDArray multiply() {
      List<INDArray> matrices = weights.of(parameters());
      INDArray product = matrix(input.size(0), layer.getNOut());
      Nd4j.gemm(input, matrices.get(0), product, false, false, 1, 0);
      if (matrices.size() > 1) {
        Nd4j.gemm(ones, matrices.get(1), product, false, false, 1, 1);
      }
      return product;
    }

    private INDArray drop(INDArray values) {
      if (dropout == null) {
        return values;
      }
      INDArray result =
          Nd4j.createUninitialized(values.dataType(), values.shape(), values.ordering());
      Pass.Step step = pass.step();
      return dropout.applyDropout(
          values, result, step.iteration(), step.epoch(), pass.arena().forward());
    }

    private INDArray activate() {
      INDArray values = DenseUnit.activate(activation, sums, pass.training());
      applyMask(values, mask);
      return values;
    }

    @Override
    public @Nullable Activation output() {
      return output;
    }

    @Override
    public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
      INDArray toInput = request.toInputs() ? matrix(input.size(0), layer.getNIn()) : null;
      return pass.arena().briefly(() -> propagate(delta(gradient), request.accumulate(), toInput));
    }

    /** Returns the gradient of {@link #sums}. */
    private INDArray delta(@Nullable INDArray gradient) {
      if (lossFunction == null) {
        INDArray delta = activation.backprop(sums, Objects.requireNonNull(gradient)).getFirst();
        applyMask(delta, mask);
        return delta;
      }
      INDArray labels = pass.batch().label(blueprint.output());
      if (labels == null || labels.rank() != 2) {
        throw new DL4JInvalidInputException("Layer '" + name() + "' needs a matrix of labels");
      }
      loss = score(lossFunction, labels);
      return lossFunction.computeGradient(labels, sums, activation, mask);
    }

    private double score(ILossFunction function, INDArray labels) {
      // A ComputationGraph's score ignores a mask that only the features have.
      INDArray scoreMask = blueprint.inGraph() ? pass.batch().labelMask(blueprint.output()) : mask;
      INDArray scored = scoreMask == null && mask != null ? multiply() : sums.dup('f');
      double sum = function.computeScore(labels, scored, activation, scoreMask, false);
      return blueprint.configuration().isMiniBatch() ? sum / input.size(0) * pass.weight() : sum;
    }

    private List<INDArray> propagate(
        INDArray delta, boolean accumulate, @Nullable INDArray toInput) {
      List<INDArray> targets = weightGradients.of(gradients());
      double kept = accumulate ? 1 : 0;
      Nd4j.gemm(input, delta, targets.get(0), true, false, 1, kept);
      if (targets.size() > 1) {
        Nd4j.gemm(ones, delta, targets.get(1), true, false, 1, kept);
      }
      if (toInput == null) {
        return List.of();
      }
      Nd4j.gemm(delta, weights.of(parameters()).get(0), toInput, false, true, 1, 0);
      if (dropout != null) {
        dropout.backprop(toInput, toInput, pass.step().iteration(), pass.step().epoch());
      }
      return List.of(toInput);
    }

    @Override
    public double loss() {
      return loss;
    }
  }
}
