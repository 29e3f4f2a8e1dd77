package org.dl4jdist.parallel.network;

import org.deeplearning4j.nn.conf.layers.Layer;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossCosineProximity;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;

/**
 * A loss that also takes a mask of one element. ND4J mistakes that for a mask on each output, which
 * some losses refuse; a whole batch seldom has one row, but a share of it often does.
 */
@SuppressWarnings("serial") // It lives only in private copies of layers, which are never saved.
public record OneRowLoss(ILossFunction loss) implements ILossFunction {
  /** Returns the loss, wrapped if it is one of those that would refuse. */
  public static ILossFunction around(ILossFunction loss) {
    return loss instanceof LossMCXENT || loss instanceof LossCosineProximity
        ? new OneRowLoss(loss)
        : loss;
  }

  /** Wraps the loss of a private copy of a layer. */
  static void install(Layer copy) {
    Layer layer = LayerConfigs.innermost(copy);
    ILossFunction loss = LayerConfigs.lossOf(layer);
    if (loss != null) {
      Fields.set(layer, "lossFn", around(loss));
    }
  }

  private static @Nullable INDArray rows(@Nullable INDArray mask) {
    return mask == null || mask.length() == 1 ? null : mask;
  }

  private static double factor(@Nullable INDArray mask) {
    return mask != null && mask.length() == 1 ? mask.getDouble(0) : 1;
  }

  @Override
  public double computeScore(
      INDArray labels,
      INDArray sums,
      IActivation activation,
      @Nullable INDArray mask,
      boolean average) {
    return loss.computeScore(labels, sums, activation, rows(mask), average) * factor(mask);
  }

  @Override
  public INDArray computeScoreArray(
      INDArray labels, INDArray sums, IActivation activation, @Nullable INDArray mask) {
    return loss.computeScoreArray(labels, sums, activation, rows(mask)).muli(factor(mask));
  }

  @Override
  public INDArray computeGradient(
      INDArray labels, INDArray sums, IActivation activation, @Nullable INDArray mask) {
    INDArray gradient = loss.computeGradient(labels, sums, activation, rows(mask));
    return factor(mask) == 1 ? gradient : gradient.muli(factor(mask));
  }

  @Override
  public Pair<Double, INDArray> computeGradientAndScore(
      INDArray labels,
      INDArray sums,
      IActivation activation,
      @Nullable INDArray mask,
      boolean average) {
    return new Pair<>(
        computeScore(labels, sums, activation, mask, average),
        computeGradient(labels, sums, activation, mask));
  }

  @Override
  public String name() {
    return loss.name();
  }
}
