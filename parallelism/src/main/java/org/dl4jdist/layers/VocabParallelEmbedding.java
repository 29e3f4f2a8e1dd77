package org.dl4jdist.layers;

import java.util.Map;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.nd4j.linalg.activations.impl.ActivationIdentity;

/**
 * Turns token numbers, {@code [examples, steps]} or {@code [examples, 1, steps]}, into a sequence
 * of vectors. nIn is the size of the vocabulary, and the network's input type does not change it.
 * Tensor parallelism splits the table by vocabulary, and a {@link VocabParallelOutput} can share
 * it.
 */
public final class VocabParallelEmbedding extends ShardableLayer {
  private static final long serialVersionUID = 1;

  private VocabParallelEmbedding() {}

  private VocabParallelEmbedding(Builder builder) {
    super(builder);
    finish(builder);
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.embedding(false, true);
  }

  @Override
  Map<String, Object> settings() {
    return Map.of();
  }

  @Override
  public void setNIn(InputType input, boolean override) {
    // The input's size is that of a token, or the length of a sequence; never the vocabulary's.
  }

  @Override
  public InputType getOutputType(int index, InputType input) {
    long steps =
        input instanceof InputType.InputTypeRecurrent tokens ? tokens.getTimeSeriesLength() : -1;
    return InputType.recurrent(nOut, steps, getFormat());
  }

  /** Builds a {@link VocabParallelEmbedding}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    /** Starts from the defaults. */
    public Builder() {
      super(new ActivationIdentity());
    }

    @Override
    public VocabParallelEmbedding build() {
      return new VocabParallelEmbedding(this);
    }
  }
}
