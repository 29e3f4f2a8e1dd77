package org.dl4jdist.layers;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.api.layers.IOutputLayer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.dl4jdist.layers.kernel.Gradients;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.dl4jdist.layers.kernel.Weights;
import org.jspecify.annotations.Nullable;
import org.nd4j.common.primitives.Pair;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;

/** Runs a {@link VocabParallelOutput} as the last layer of a plain DL4J network. */
final class KernelOutputLayer extends KernelLayer implements IOutputLayer {
  private static final long serialVersionUID = 1;

  private @Nullable INDArray labels;
  private @Nullable INDArray featureMask;
  private @Nullable KernelLayer embedding;

  /** DL4J asks for the score after the gradient; both must come from the same dropout. */
  private @Nullable Double lossOfBackwardPass;

  KernelOutputLayer(NeuralNetConfiguration conf, DataType type) {
    super(conf, type);
  }

  @Nullable String tiedTo() {
    return ((VocabParallelOutput) layerConf()).getTiedTo();
  }

  void tie(KernelLayer lender) {
    embedding = lender;
  }

  @Override
  Weights weights() {
    if (tiedTo() == null) {
      return super.weights();
    }
    ((VocabParallelOutput) layerConf()).checkTie(embedding == null ? null : embedding.layerConf());
    return new Weights(
        withTied(params, Objects.requireNonNull(embedding).getParam(Kernels.MATRIX)));
  }

  private static Map<String, INDArray> withTied(Map<String, INDArray> own, INDArray tied) {
    Map<String, INDArray> all = new HashMap<>(own);
    all.put(Kernels.TIED, tied);
    return all;
  }

  @Override
  public Pair<Gradient, INDArray> backpropGradient(INDArray epsilon, LayerWorkspaceMgr workspaces) {
    Kernel.Result losses = losses(true);
    lossOfBackwardPass = losses.output().sumNumber().doubleValue();
    Map<String, INDArray> into =
        embedding == null ? gradientViews : withTied(gradientViews, embedding.lentGradient());
    return backward(losses, losses.output(), new Gradients(into, Set.of(Kernels.TIED)), workspaces);
  }

  @Override
  public double computeScore(double regularization, boolean training, LayerWorkspaceMgr unused) {
    double loss =
        training && lossOfBackwardPass != null
            ? lossOfBackwardPass
            : losses(training).output().sumNumber().doubleValue();
    lossOfBackwardPass = null;
    score = (conf.isMiniBatch() ? loss / getInputMiniBatchSize() : loss) + regularization;
    return score;
  }

  @Override
  public INDArray computeScoreForExamples(double regularization, LayerWorkspaceMgr workspaces) {
    INDArray scores = losses(false).output().reshape('c', input.size(0), -1).sum(true, 1);
    return workspaces.leverageTo(ArrayType.ACTIVATIONS, scores.addi(regularization));
  }

  private Kernel.Result losses(boolean training) {
    if (labels == null) {
      throw new IllegalStateException("There are no labels to score " + layerId());
    }
    return forward(training, maskArray != null ? maskArray : featureMask, labels);
  }

  @Override
  public Pair<INDArray, MaskState> feedForwardMaskArray(
      @Nullable INDArray mask, @Nullable MaskState state, int examples) {
    featureMask = mask;
    return new Pair<>(mask, state);
  }

  @Override
  public void setInput(INDArray newInput, LayerWorkspaceMgr workspaces) {
    super.setInput(newInput, workspaces);
    lossOfBackwardPass = null;
  }

  @Override
  public void setMaskArray(@Nullable INDArray mask) {
    super.setMaskArray(mask);
    if (mask == null) {
      // This is how a network clears the masks of the last batch.
      featureMask = null;
    }
  }

  @Override
  public void clear() {
    super.clear();
    labels = null;
    featureMask = null;
  }

  @Override
  public boolean needsLabels() {
    return true;
  }

  @Override
  public void setLabels(@Nullable INDArray newLabels) {
    labels = newLabels;
  }

  @Override
  public @Nullable INDArray getLabels() {
    return labels;
  }

  @Override
  @Deprecated
  public int numLabels() {
    return Math.toIntExact(layerConf().getNOut());
  }

  @Override
  public double f1Score(DataSet data) {
    return f1Score(data.getFeatures(), data.getLabels());
  }

  @Override
  public double f1Score(INDArray examples, INDArray expected) {
    Evaluation evaluation = new Evaluation();
    evaluation.eval(expected, probabilities(examples));
    return evaluation.f1();
  }

  @Override
  public int[] predict(INDArray examples) {
    return probabilities(examples).argMax(1).toIntVector();
  }

  @Override
  public List<String> predict(DataSet data) {
    return Arrays.stream(predict(data.getFeatures())).mapToObj(data::getLabelName).toList();
  }

  private INDArray probabilities(INDArray examples) {
    return activate(examples, false, LayerWorkspaceMgr.noWorkspacesImmutable());
  }

  @Override
  public void fit(DataSetIterator data) {
    throw cannotFitAlone();
  }

  @Override
  public void fit(DataSet data) {
    throw cannotFitAlone();
  }

  @Override
  public void fit(INDArray examples, INDArray expected) {
    throw cannotFitAlone();
  }

  @Override
  public void fit(INDArray examples, int[] expected) {
    throw cannotFitAlone();
  }

  private UnsupportedOperationException cannotFitAlone() {
    return new UnsupportedOperationException("Fit the network, not its output layer " + layerId());
  }
}
