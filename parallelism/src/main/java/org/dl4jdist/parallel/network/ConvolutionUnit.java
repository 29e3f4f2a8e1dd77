package org.dl4jdist.parallel.network;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.deeplearning4j.exception.DL4JInvalidInputException;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.util.ConvolutionUtils;
import org.dl4jdist.group.ArrayLayout;
import org.dl4jdist.math.Activations;
import org.dl4jdist.math.Matrix;
import org.dl4jdist.math.RowWise;
import org.dl4jdist.parallel.network.Reshuffle.Pattern;
import org.dl4jdist.parallel.shard.Vectors;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * DL4J's two-dimensional ConvolutionLayer on the CPU. It is the same product of patches and
 * weights, but ND4J spends far longer cutting the patches than multiplying them.
 */
final class ConvolutionUnit extends Unit {
  private final ConvolutionLayer layer;
  private final DataType type;
  private final boolean channelsLast;
  private final long patchLength;
  private final Views<Filters> values = new Views<>(this::filters);
  private final Views<Filters> valueGradients = new Views<>(this::filters);
  private @Nullable Geometry known;

  /** Weights with a row for each filter, and the bias as a row. */
  private record Filters(Matrix weights, @Nullable INDArray bias) {}

  /**
   * How images of one size become matrices with a row for each position.
   *
   * @param toPatches from the input to rows of {@code channels × kernel}
   * @param toImages from rows of output channels to the output
   */
  private record Geometry(
      long[] input, long[] output, long positions, Reshuffle toPatches, Reshuffle toImages) {}

  static boolean supports(LayerBlueprint blueprint) {
    return ArrayLayout.onHost()
        && (blueprint.type() == DataType.FLOAT || blueprint.type() == DataType.DOUBLE)
        && blueprint.layer().getClass() == ConvolutionLayer.class
        && blueprint.output() < 0
        && blueprint.layer() instanceof ConvolutionLayer layer
        && DenseUnit.isPlain(blueprint, layer)
        && layer.getIDropout() == null
        && layer.getConvolutionMode() != ConvolutionMode.Causal
        && !(layer.getActivationFn() instanceof ActivationSoftmax);
  }

  ConvolutionUnit(LayerBlueprint blueprint, List<Slot> slots) {
    super(blueprint.name(), slots);
    layer = (ConvolutionLayer) blueprint.layer();
    type = blueprint.type();
    channelsLast = layer.getCnn2dDataFormat() == CNN2DFormat.NHWC;
    patchLength = layer.getNIn() * layer.getKernelSize()[0] * layer.getKernelSize()[1];
  }

  @Override
  public Tape forward(List<Activation> inputs, Pass pass) {
    return new ConvolutionTape(inputs.get(0), pass);
  }

  private Geometry geometryOf(INDArray input) {
    if (input.rank() != 4 || input.size(channelsLast ? 3 : 1) != layer.getNIn()) {
      throw new DL4JInvalidInputException(
          String.format(
              "Layer '%s' needs images in %s with %d channels, but its input has shape %s. Check the"
                  + " data, nIn and setInputType.",
              name(), layer.getCnn2dDataFormat(), layer.getNIn(), Arrays.toString(input.shape())));
    }
    long[] example = Arrays.copyOfRange(input.shape(), 1, 4);
    if (known == null || !Arrays.equals(known.input, example)) {
      known = measure(input, example);
    }
    return known;
  }

  private Geometry measure(INDArray input, long[] example) {
    int[] kernel = layer.getKernelSize();
    int[] stride = layer.getStride();
    int[] dilation = layer.getDilation();
    boolean same = layer.getConvolutionMode() == ConvolutionMode.Same;
    int[] in = {(int) example[channelsLast ? 0 : 1], (int) example[channelsLast ? 1 : 2]};
    int[] out =
        ConvolutionUtils.getOutputSize(
            input,
            kernel,
            stride,
            same ? null : layer.getPadding(),
            layer.getConvolutionMode(),
            dilation,
            layer.getCnn2dDataFormat());
    int[] pad =
        same
            ? ConvolutionUtils.getSameModeTopLeftPadding(out, in, kernel, stride, dilation)
            : layer.getPadding();
    int[] padded = new int[2];
    Arrays.setAll(
        padded,
        d ->
            Math.max(pad[d] + in[d], (out[d] - 1) * stride[d] + (kernel[d] - 1) * dilation[d] + 1));
    int channels = (int) layer.getNIn();
    int line = padded[1];
    int plane = Math.multiplyExact(padded[0], line);
    Pattern placed =
        channelsLast
            ? new Pattern(Reshuffle.grid(in[0], line), Reshuffle.grid(in[1], 1, channels, plane))
            : new Pattern(Reshuffle.grid(channels, plane), Reshuffle.grid(in[0], line, in[1], 1));
    Arrays.setAll(placed.rows(), row -> placed.rows()[row] + pad[0] * line + pad[1]);
    Pattern patches =
        new Pattern(
            Reshuffle.grid(out[0], stride[0] * line, out[1], stride[1]),
            Reshuffle.grid(channels, plane, kernel[0], dilation[0] * line, kernel[1], dilation[1]));
    int filters = (int) layer.getNOut();
    int positions = out[0] * out[1];
    Pattern byPosition =
        new Pattern(Reshuffle.grid(positions, filters), Reshuffle.grid(filters, 1));
    Pattern byFilter = new Pattern(Reshuffle.grid(filters, 1), Reshuffle.grid(positions, filters));
    return new Geometry(
        example,
        channelsLast ? new long[] {out[0], out[1], filters} : new long[] {filters, out[0], out[1]},
        positions,
        new Reshuffle(placed, patches, Math.multiplyExact(channels, plane)),
        new Reshuffle(
            byPosition,
            channelsLast ? byPosition : byFilter,
            Math.multiplyExact(positions, filters)));
  }

  /** The weights come after the bias. */
  private Filters filters(INDArray flat) {
    long count = layer.getNOut();
    INDArray weights = Vectors.range(flat, layer.hasBias() ? count : 0, length());
    return new Filters(
        Matrix.of(weights.reshape('c', count, patchLength)),
        layer.hasBias() ? Vectors.range(flat, 0, count).reshape('c', 1, count) : null);
  }

  private INDArray matrix(long rows, long columns) {
    return Nd4j.createUninitialized(type, new long[] {rows, columns}, 'c');
  }

  private final class ConvolutionTape implements Tape {
    private final Arena arena;
    private final INDArray input;
    private final Geometry geometry;
    private final long rows;

    /** As {@link Activations#forward} leaves them. */
    private final INDArray sums;

    private final Activation output;

    ConvolutionTape(Activation in, Pass pass) {
      arena = pass.arena();
      input = in.values().castTo(type);
      geometry = geometryOf(input);
      rows = input.size(0) * geometry.positions;
      sums = matrix(rows, layer.getNOut());
      INDArray images = arena.briefly(() -> convolve(pass.training()));
      INDArray mask = in.mask();
      output = new Activation(images, mask == null ? null : reduce(mask), in.maskState());
    }

    /** The patches are many times the input's size, so backward cuts them again. */
    private INDArray patches() {
      return geometry.toPatches.apply(input, rows, patchLength);
    }

    private INDArray convolve(boolean training) {
      Filters filters = values.of(parameters());
      Matrix.of(sums).setProduct(1, Matrix.of(patches()), filters.weights.transpose(), 0);
      if (filters.bias != null) {
        RowWise.add(sums, filters.bias);
      }
      INDArray activated = Activations.forward(layer.getActivationFn(), sums, training);
      long[] shape = {input.size(0), geometry.output[0], geometry.output[1], geometry.output[2]};
      return arena.inside(() -> geometry.toImages.apply(activated, shape));
    }

    private INDArray reduce(INDArray mask) {
      return ConvolutionUtils.cnn2dMaskReduction(
          mask,
          layer.getKernelSize(),
          layer.getStride(),
          layer.getPadding(),
          layer.getDilation(),
          layer.getConvolutionMode());
    }

    @Override
    public Activation output() {
      return output;
    }

    @Override
    public List<INDArray> backward(@Nullable INDArray gradient, Request request) {
      return arena.briefly(() -> propagate(Objects.requireNonNull(gradient).castTo(type), request));
    }

    private List<INDArray> propagate(INDArray gradient, Request request) {
      INDArray byPosition = geometry.toImages.adjoint().apply(gradient, rows, layer.getNOut());
      Matrix delta = Matrix.of(Activations.backward(layer.getActivationFn(), sums, byPosition));
      double kept = request.accumulate() ? 1 : 0;
      INDArray patches = patches();
      Filters targets = valueGradients.of(gradients());
      targets.weights.setProduct(1, delta.transpose(), Matrix.of(patches), kept);
      if (targets.bias != null) {
        Matrix.of(targets.bias).setProduct(1, Matrix.of(matrix(1, rows).assign(1)), delta, kept);
      }
      slots().forEach(request.finished());
      if (!request.toInputs()) {
        return List.of();
      }
      Matrix.of(patches).setProduct(1, delta, values.of(parameters()).weights, 0);
      return List.of(
          arena.inside(() -> geometry.toPatches.adjoint().apply(patches, input.shape())));
    }
  }
}
