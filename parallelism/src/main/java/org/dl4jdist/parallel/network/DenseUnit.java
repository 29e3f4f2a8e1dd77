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
import org.dl4jdist.math.Activations;
import org.dl4jdist.math.Matrix;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationRReLU;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.LossUtil;

/**
 * DL4J's DenseLayer and OutputLayer in the fewest matrix products: three, or two where nobody reads
 * the input's gradient. DL4J's own repeat the forward product in backward and again for the score.
 */
final class DenseUnit extends Unit {

  private final FeedForwardLayer layer;
  private final IActivation activation;
  private final @Nullable ILossFunction lossFunction;
  private final LayerBlueprint blueprint;
  private final Views<List<Matrix>> weights = new Views<>(this::matrices);
  private final Views<List<Matrix>> weightGradients = new Views<>(this::matrices);

  private @Nullable INDArray longestOnes;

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

  /** Returns the weights, and the bias as a row if there is one. */
  private List<Matrix> matrices(INDArray flat) {
    long outputs = layer.getNOut();
    return split(flat).stream()
        .map(
            part ->
                Matrix.of(part.vector().reshape('f', part.vector().length() / outputs, outputs)))
        .toList();
  }

  private INDArray matrix(long rows, long columns) {
    return Nd4j.createUninitialized(blueprint.type(), new long[] {rows, columns}, 'f');
  }

  /** Products with this column add and sum rows faster than ND4J's broadcasts do. */
  private Matrix ones(long rows) {
    if (longestOnes == null || longestOnes.length() < rows) {
      longestOnes = Arena.outside(() -> matrix(rows, 1).assign(1));
    }
    return Matrix.of(longestOnes).block(0, rows, 0, 1);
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

    private final Matrix ones;

    /** As {@link Activations#forward} leaves them. */
    private final INDArray sums;

    private final @Nullable Activation output;
    private double loss;

    DenseTape(Activation in, Pass pass) {
      this.pass = pass;
      INDArray labelMask = lossFunction == null ? null : pass.batch().labelMask(blueprint.output());
      mask = labelMask == null ? in.mask() : labelMask;
      dropout = pass.training() && layer.getIDropout() != null ? layer.getIDropout().clone() : null;
      input = drop(check(in.values()));
      ones = ones(input.size(0));
      sums = multiply();
      applyMask(sums, mask);
      output = lossFunction != null && pass.training() ? null : in.with(activate());
    }

    private INDArray multiply() {
      List<Matrix> matrices = weights.of(parameters());
      INDArray product = matrix(input.size(0), layer.getNOut());
      Matrix target = Matrix.of(product);
      target.setProduct(1, Matrix.of(input), matrices.get(0), 0);
      if (matrices.size() > 1) {
        target.setProduct(1, ones, matrices.get(1), 1);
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
      INDArray values = Activations.forward(activation, sums, pass.training());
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
      return pass.arena().briefly(() -> propagate(Matrix.of(delta(gradient)), request, toInput));
    }

    /** Returns the gradient of {@link #sums}. */
    private INDArray delta(@Nullable INDArray gradient) {
      if (lossFunction == null) {
        INDArray delta = Activations.backward(activation, sums, Objects.requireNonNull(gradient));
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

    private List<INDArray> propagate(Matrix delta, Request request, @Nullable INDArray toInput) {
      List<Matrix> targets = weightGradients.of(gradients());
      double kept = request.accumulate() ? 1 : 0;
      targets.get(0).setProduct(1, Matrix.of(input).transpose(), delta, kept);
      if (targets.size() > 1) {
        targets.get(1).setProduct(1, ones.transpose(), delta, kept);
      }
      // They travel while the input's gradient is computed.
      slots().forEach(request.finished());
      if (toInput == null) {
        return List.of();
      }
      Matrix.of(toInput).setProduct(1, delta, weights.of(parameters()).get(0).transpose(), 0);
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
