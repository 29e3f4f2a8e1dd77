package org.dl4jdist.testing;

import static org.dl4jdist.testing.TestModels.adam;
import static org.dl4jdist.testing.TestModels.base;
import static org.dl4jdist.testing.TestModels.dense;
import static org.dl4jdist.testing.TestModels.sequence;
import static org.dl4jdist.testing.TestModels.sgd;
import static org.dl4jdist.testing.TestModels.softmax;

import java.util.function.Function;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.dl4jdist.layers.ColumnParallelDense;
import org.dl4jdist.layers.LayerNorm;
import org.dl4jdist.layers.RowParallelDense;
import org.dl4jdist.layers.Transformers;
import org.dl4jdist.testing.TestModel.Trait;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;

/** Models for what only tensor and pipeline parallelism can get wrong. */
public final class MeshModels {
  private MeshModels() {}

  /** Returns a tied GPT of two blocks, with Adam and weight decay. */
  public static TestModel gptAdam() {
    return gpt("GPT with Adam", type -> base(type, adam()).weightDecay(0.1));
  }

  /** Returns the same with SGD, L2 and clipping by each layer's norm. */
  public static TestModel gptSgd() {
    return gpt(
        "GPT with SGD",
        type ->
            base(type, sgd())
                .l2(0.01)
                .gradientNormalization(GradientNormalization.ClipL2PerLayer)
                .gradientNormalizationThreshold(0.7));
  }

  public static TestModel gptWithDropout() {
    return gpt("GPT with dropout", type -> base(type, adam()).dropOut(0.8));
  }

  /** Returns a model whose row-parallel layers drop parts of an input that is split. */
  public static TestModel mlpWithDropout() {
    return TestModel.of(
        "paired MLP with dropout",
        type ->
            sequence(
                base(type, adam()).dropOut(0.7),
                InputType.feedForward(4),
                dense(7),
                dense(6),
                new LayerNorm.Builder().build(),
                dense(5),
                softmax(3)),
        data -> TestData.set(data.normal(4), data.oneHot(3)));
  }

  public static TestModel gptWithFrozenEmbedding() {
    return TestModel.of(
        "GPT with a frozen embedding",
        type ->
            new TransferLearning.Builder(
                    Transformers.network(Transformers.gpt(base(type, adam()), 1)))
                .setFeatureExtractor(0)
                .build(),
        MeshModels::text,
        Trait.FROZEN);
  }

  private static TestModel gpt(
      String name, Function<DataType, NeuralNetConfiguration.Builder> base) {
    return TestModel.of(
        name,
        type -> new MultiLayerNetwork(Transformers.gpt(base.apply(type), 2)),
        MeshModels::text);
  }

  /** The length of the sequences, and whether they have a mask, change from batch to batch. */
  private static MultiDataSet text(TestData data) {
    int steps = 2 + data.indices(Transformers.MAX_LENGTH - 1, 1).getInt(0);
    INDArray mask = steps % 2 == 0 ? data.mask(steps) : null;
    return TestData.set(
        data.indices(Transformers.VOCABULARY, steps),
        data.indices(Transformers.VOCABULARY, steps),
        mask,
        mask);
  }

  /** Returns layers that declare their splits, paired and not, around a wide softmax. */
  public static TestModel declaredSplits() {
    return TestModel.of(
        "declared splits",
        type ->
            sequence(
                base(type, adam()),
                InputType.feedForward(4),
                new RowParallelDense.Builder().nOut(5).build(),
                new ColumnParallelDense.Builder().nOut(7).build(),
                new ColumnParallelDense.Builder().nOut(5).activation(Activation.IDENTITY).build(),
                new ActivationLayer(Activation.SOFTPLUS),
                new RowParallelDense.Builder().nOut(4).activation(Activation.SOFTMAX).build(),
                dense(3),
                softmax(8)),
        data -> TestData.set(data.normal(4), data.oneHot(8)));
  }

  /** Returns a model in which three ranks get one token or one class each. */
  public static TestModel threeTokens() {
    return TestModel.of(
        "three tokens",
        type ->
            new MultiLayerNetwork(
                base(type, adam())
                    .list(
                        new EmbeddingLayer.Builder().nIn(3).nOut(2).hasBias(true).build(),
                        new OutputLayer.Builder(new LossSparseMCXENT())
                            .activation(Activation.SOFTMAX)
                            .nIn(2)
                            .nOut(3)
                            .build())
                    .build()),
        data -> TestData.set(data.indices(3, 1), data.indices(3, 1)));
  }
}
