package org.dl4jdist.layers;

import java.util.Map;
import java.util.Objects;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * An output layer with softmax and cross-entropy, for examples or for each time step. Tensor
 * parallelism splits it by class, and training never gathers the logits.
 *
 * <p>Labels are class numbers ({@code [examples, 1]}; for sequences {@code [examples, steps]} or a
 * sequence of one feature), or probabilities in the shape of the output. With no label mask, the
 * feature mask says which steps count. As in DL4J, the score is summed over the steps and averaged
 * over the examples.
 */
public final class VocabParallelOutput extends ShardableLayer {
  private static final long serialVersionUID = 1;

  private @Nullable String tiedTo;

  private VocabParallelOutput() {}

  private VocabParallelOutput(Builder builder) {
    super(builder);
    tiedTo = builder.tiedTo;
    finish(builder);
  }

  /** Returns the name of the embedding whose table this layer uses, or null if it has its own. */
  public @Nullable String getTiedTo() {
    return tiedTo;
  }

  /**
   * Checks that this layer can be tied to the one that it names. Internal: not public API.
   *
   * @param named the network's layer of that name, or null if there is none
   */
  public void checkTie(@Nullable Layer named) {
    require(
        named instanceof VocabParallelEmbedding,
        "is tied to '" + tiedTo + "', but the network has no VocabParallelEmbedding of that name");
    VocabParallelEmbedding embedding = (VocabParallelEmbedding) Objects.requireNonNull(named);
    require(
        embedding.getNIn() == nOut && embedding.getNOut() == nIn,
        "is tied to '%s', so it needs nIn %d and nOut %d"
            .formatted(tiedTo, embedding.getNOut(), embedding.getNIn()));
  }

  @Override
  Kernel kernel(Kernels kernels) {
    return kernels.softmaxOutput(tiedTo != null);
  }

  @Override
  KernelLayer newLayer(NeuralNetConfiguration conf, DataType type) {
    return new KernelOutputLayer(conf, type);
  }

  @Override
  Map<String, Object> settings() {
    return tiedTo == null ? Map.of() : Map.of("tiedTo", tiedTo);
  }

  @Override
  void validate() {
    require(nOut > 1, "needs at least 2 classes");
    require(activationFn instanceof ActivationSoftmax, "has no activation but softmax");
  }

  /** Builds a {@link VocabParallelOutput}. */
  @SuppressWarnings("unchecked") // DL4J declares build() with a type parameter.
  public static final class Builder extends ShardableLayer.Builder<Builder> {
    private @Nullable String tiedTo;

    /** Starts from the defaults. */
    public Builder() {
      super(new ActivationSoftmax());
    }

    /**
     * Uses the table of a {@link VocabParallelEmbedding}, transposed, as this layer's matrix. The
     * table stays one parameter of that layer; this layer stores only its bias.
     */
    public Builder tiedTo(String embeddingName) {
      tiedTo = embeddingName;
      return this;
    }

    @Override
    public VocabParallelOutput build() {
      return new VocabParallelOutput(this);
    }
  }
}
