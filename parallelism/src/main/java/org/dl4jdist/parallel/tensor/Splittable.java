package org.dl4jdist.parallel.tensor;

import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.dl4jdist.layers.CausalSelfAttention;
import org.dl4jdist.layers.ColumnParallelDense;
import org.dl4jdist.layers.GeluBlock;
import org.dl4jdist.layers.LayerNorm;
import org.dl4jdist.layers.PositionalEmbedding;
import org.dl4jdist.layers.RowParallelDense;
import org.dl4jdist.layers.ShardableLayer;
import org.dl4jdist.layers.VocabParallelEmbedding;
import org.dl4jdist.layers.kernel.Kernel;
import org.dl4jdist.layers.kernel.Kernels;
import org.dl4jdist.layers.kernel.TensorGroup;
import org.dl4jdist.parallel.network.OneRowLoss;
import org.dl4jdist.parallel.network.UnitGraph;
import org.dl4jdist.parallel.network.UnitGraph.Node;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.activations.impl.ActivationPReLU;
import org.nd4j.linalg.activations.impl.ActivationRReLU;
import org.nd4j.linalg.activations.impl.ActivationSoftmax;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;
import org.nd4j.linalg.lossfunctions.impl.LossNegativeLogLikelihood;
import org.nd4j.linalg.lossfunctions.impl.LossSparseMCXENT;

/** What one layer allows: which splits are exact for it, and the kernel for each. */
final class Splittable {
  private static final Set<Class<?>> SOFTMAX_LOSSES =
      Set.of(LossMCXENT.class, LossNegativeLogLikelihood.class, LossSparseMCXENT.class);

  private enum Kind {
    DENSE,
    STOCK_OUTPUT,
    EMBEDDING,
    /** A layer of ours with only one way to split, by columns first. */
    BLOCK,
    /** A layer of ours with nothing worth splitting. */
    SMALL
  }

  private final FeedForwardLayer layer;
  private final Kind kind;

  private Splittable(FeedForwardLayer layer, Kind kind) {
    this.layer = layer;
    this.kind = kind;
  }

  /**
   * Returns null for a layer that has no kernel. A subclass of a stock layer may compute anything.
   */
  static @Nullable Splittable of(Node node, UnitGraph graph) {
    if (!(node.layer() instanceof FeedForwardLayer layer)) {
      return null;
    }
    boolean isOutput = graph.outputs().contains(node.name());
    Class<?> type = layer.getClass();
    if (layer instanceof ShardableLayer) {
      return new Splittable(layer, kindOfOurs(layer));
    } else if (layer.getWeightNoise() != null || !isStateless(layer.getActivationFn())) {
      return null;
    } else if (type == DenseLayer.class && !((DenseLayer) layer).hasLayerNorm()) {
      return new Splittable(layer, Kind.DENSE);
    } else if ((type == OutputLayer.class || type == RnnOutputLayer.class) && isOutput) {
      return new Splittable(layer, Kind.STOCK_OUTPUT);
    } else if ((type == EmbeddingLayer.class || type == EmbeddingSequenceLayer.class)
        && isElementWise(layer.getActivationFn())) {
      return new Splittable(layer, Kind.EMBEDDING);
    }
    return null;
  }

  private static Kind kindOfOurs(Layer layer) {
    if (layer instanceof ColumnParallelDense || layer instanceof RowParallelDense) {
      return Kind.DENSE;
    } else if (layer instanceof VocabParallelEmbedding) {
      return Kind.EMBEDDING;
    }
    return layer instanceof LayerNorm || layer instanceof PositionalEmbedding
        ? Kind.SMALL
        : Kind.BLOCK;
  }

  /** Returns whether passes in flight can share the function. Nothing is known of a user's own. */
  private static boolean isStateless(IActivation function) {
    return function.getClass().getPackageName().equals(ActivationIdentity.class.getPackageName())
        && !(function instanceof ActivationRReLU || function instanceof ActivationPReLU);
  }

  static boolean isElementWise(IActivation function) {
    return isStateless(function) && !(function instanceof ActivationSoftmax);
  }

  boolean isDense() {
    return kind == Kind.DENSE;
  }

  /** Returns whether the layer can take an input that a column-parallel layer left split. */
  boolean takesSplitInput() {
    return kind == Kind.DENSE || kind == Kind.STOCK_OUTPUT;
  }

  /** Returns whether the split is exact, and leaves each of the ranks something to hold. */
  boolean allows(Split split, int ranks) {
    return switch (split) {
      case REPLICATE -> true;
      case ROW -> (takesSplitInput() || kind == Kind.EMBEDDING) && layer.getNIn() >= ranks;
      case COLUMN -> columns() >= ranks;
    };
  }

  private long columns() {
    if (layer instanceof CausalSelfAttention attention) {
      return attention.getHeads();
    } else if (layer instanceof GeluBlock block) {
      return block.getHiddenSize();
    }
    boolean separable =
        switch (kind) {
          case DENSE -> isElementWise(layer.getActivationFn());
          case STOCK_OUTPUT -> isSoftmaxCrossEntropy((BaseOutputLayer) layer);
          case BLOCK -> true;
          case EMBEDDING, SMALL -> false;
        };
    return separable ? layer.getNOut() : 0;
  }

  private static boolean isSoftmaxCrossEntropy(BaseOutputLayer output) {
    return output.getActivationFn() instanceof ActivationSoftmax
        && SOFTMAX_LOSSES.contains(output.getLossFn().getClass())
        && ((LossMCXENT) output.getLossFn()).getWeights() == null;
  }

  /**
   * Returns the split that costs least.
   *
   * @param afterColumns whether the input could arrive split
   */
  Split preferred(boolean afterColumns, int ranks) {
    // Summing wide logits would cost more than gathering the layer's input.
    boolean pairs = afterColumns && (kind == Kind.DENSE || layer.getNOut() <= layer.getNIn());
    boolean rowsFirst =
        layer instanceof RowParallelDense || (pairs && !(layer instanceof ColumnParallelDense));
    return (rowsFirst ? Stream.of(Split.ROW, Split.COLUMN) : Stream.of(Split.COLUMN, Split.ROW))
        .filter(split -> allows(split, ranks))
        .findFirst()
        .orElse(Split.REPLICATE);
  }

  /**
   * Returns this rank's kernel.
   *
   * @param paired whether the output stays split, under {@link Split#COLUMN}, or the input arrives
   *     so, under {@link Split#ROW}
   */
  Kernel kernel(Split split, boolean paired, TensorGroup group) {
    Kernels kernels = new Kernels(layer, format(), group);
    boolean biased = layer.initializer().paramKeys(layer).size() > 1;
    if (kind == Kind.DENSE) {
      return split == Split.ROW
          ? kernels.rowDense(biased, paired)
          : kernels.columnDense(biased, paired);
    } else if (layer instanceof ShardableLayer ours) {
      return ours.kernel(group);
    } else if (layer instanceof BaseOutputLayer output) {
      return split == Split.ROW
          ? kernels.rowOutput(biased, paired, OneRowLoss.around(output.getLossFn()))
          : kernels.stockSoftmaxOutput(
              biased, ((LossMCXENT) output.getLossFn()).getSoftmaxClipEps());
    }
    return kernels.embedding(biased, layer instanceof EmbeddingSequenceLayer);
  }

  private RNNFormat format() {
    RNNFormat format = null;
    if (layer instanceof ShardableLayer ours) {
      format = ours.getFormat();
    } else if (layer instanceof RnnOutputLayer output) {
      format = output.getRnnDataFormat();
    } else if (layer instanceof EmbeddingSequenceLayer embedding) {
      format = embedding.getOutputFormat();
    }
    return Objects.requireNonNullElse(format, RNNFormat.NCW);
  }
}
