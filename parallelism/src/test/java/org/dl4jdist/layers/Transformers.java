package org.dl4jdist.layers;

import java.util.SplittableRandom;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.IUpdater;

/** Tiny transformers, and text for them. */
public final class Transformers {
  public static final int VOCABULARY = 11;
  public static final int WIDTH = 6;
  public static final int HEADS = 3;
  public static final int MAX_LENGTH = 6;

  private Transformers() {}

  /** Returns the settings that every test starts from. */
  public static NeuralNetConfiguration.Builder defaults(IUpdater updater) {
    return new NeuralNetConfiguration.Builder()
        .dataType(DataType.DOUBLE)
        .seed(7)
        .weightInit(WeightInit.XAVIER)
        .updater(updater);
  }

  /** Returns a GPT whose output is tied to its embedding. No size is divisible by 2 and 3 both. */
  public static MultiLayerConfiguration gpt(NeuralNetConfiguration.Builder settings, int blocks) {
    ListBuilder layers =
        settings
            .list()
            .layer(
                new VocabParallelEmbedding.Builder()
                    .name("tokens")
                    .nIn(VOCABULARY)
                    .nOut(WIDTH)
                    .build())
            .layer(new PositionalEmbedding.Builder().maxLength(MAX_LENGTH).build());
    for (int block = 0; block < blocks; block++) {
      layers
          .layer(new CausalSelfAttention.Builder().name("attention" + block).nHeads(HEADS).build())
          .layer(new GeluBlock.Builder().name("mlp" + block).hiddenSize(7).build());
    }
    return layers
        .layer(new LayerNorm.Builder().build())
        .layer(
            new VocabParallelOutput.Builder()
                .name("next")
                .nOut(VOCABULARY)
                .tiedTo("tokens")
                .build())
        .setInputType(InputType.recurrent(1))
        .build();
  }

  /**
   * Returns random tokens and labels; if masked, example i has i % steps padded steps at its end.
   */
  public static DataSet text(long seed, int examples, int steps, boolean masked) {
    SplittableRandom random = new SplittableRandom(seed);
    INDArray tokens = Nd4j.zeros(DataType.DOUBLE, examples, steps);
    INDArray next = tokens.dup();
    INDArray mask = tokens.dup();
    for (int example = 0; example < examples; example++) {
      for (int step = 0; step < steps; step++) {
        tokens.putScalar(example, step, random.nextInt(VOCABULARY));
        next.putScalar(example, step, random.nextInt(VOCABULARY));
        mask.putScalar(example, step, step < steps - example % steps ? 1 : 0);
      }
    }
    return masked ? new DataSet(tokens, next, mask, mask) : new DataSet(tokens, next);
  }

  /** Returns an initialised network. */
  public static MultiLayerNetwork network(MultiLayerConfiguration conf) {
    MultiLayerNetwork network = new MultiLayerNetwork(conf);
    network.init();
    return network;
  }
}
