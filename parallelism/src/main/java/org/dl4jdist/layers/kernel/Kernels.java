package org.dl4jdist.layers.kernel;

import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.dropout.IDropout;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.lossfunctions.ILossFunction;

/** Puts together this rank's kernel for each kind of layer. */
public final class Kernels {
  /** The key of a dense, embedding or output layer's matrix, as in DL4J. */
  public static final String MATRIX = "W";

  /** The key under which a tied output layer reads the embedding's matrix. */
  public static final String TIED = "tied";

  static final String BIAS = "b";

  private final long inputs;
  private final long outputs;
  private final FeedForwardLayer layer;
  private final RNNFormat format;
  private final TensorGroup group;

  /** Prepares to build the kernel of a layer with these sizes, dropout and activation. */
  public Kernels(FeedForwardLayer layer, RNNFormat format, TensorGroup group) {
    this.inputs = layer.getNIn();
    this.outputs = layer.getNOut();
    this.layer = layer;
    this.format = format;
    this.group = group;
  }

  /**
   * Returns a dense layer split by outputs. Its activation must be element-wise.
   *
   * @param leavesSplit whether each rank keeps only its own outputs, for a layer split by inputs
   */
  public Kernel columnDense(boolean biased, boolean leavesSplit) {
    return rows(
        byColumns(biased),
        activation(),
        leavesSplit ? Chain.IDENTITY : new Features(outputs, group).gathering());
  }

  /**
   * Returns a dense layer split by inputs.
   *
   * @param arrivesSplit whether each rank is given only its own inputs
   */
  public Kernel rowDense(boolean biased, boolean arrivesSplit) {
    return byRows(biased, arrivesSplit, activation());
  }

  /** Returns an output layer split by inputs, which can have any loss. */
  public Kernel rowOutput(boolean biased, boolean arrivesSplit, ILossFunction loss) {
    Kernel scoring = new StockLoss(layer.getActivationFn(), loss);
    return byRows(biased, arrivesSplit, Chain.of(Pointwise.MASK_VALUES, scoring));
  }

  /** Returns DL4J's softmax cross-entropy output layer, split by class. */
  public Kernel stockSoftmaxOutput(boolean biased, double clip) {
    return rows(byColumns(biased), Pointwise.MASK_VALUES, new SoftmaxLoss(outputs, clip, group));
  }

  /** Returns a softmax cross-entropy output layer split by class, with a bias. */
  public Kernel softmaxOutput(boolean tied) {
    Kernel logits =
        tied
            ? Chain.of(dropout(), Linear.tied(TIED, BIAS, inputs, group.share(outputs), group))
            : byColumns(true);
    return rows(logits, new SoftmaxLoss(outputs, 0, group));
  }

  /**
   * Returns an embedding split by vocabulary.
   *
   * @param sequence whether an example is a sequence of tokens, or one token
   */
  public Kernel embedding(boolean biased, boolean sequence) {
    Kernel lookup =
        Chain.of(
            new Lookup(inputs, outputs, biased, group),
            Pointwise.activation(layer.getActivationFn()),
            Pointwise.MASK);
    return new Tokens(new Rows(lookup, format, Rows.TOKENS), sequence);
  }

  /** Returns layer normalisation, which every rank computes whole. */
  public Kernel layerNorm(double epsilon) {
    return rows(new Normalize(inputs, epsilon));
  }

  /** Returns a positional embedding, which every rank computes whole. */
  public Kernel positions(long maxLength) {
    return rows(new Positions(maxLength, inputs), dropout());
  }

  /** Returns causal self-attention split by heads. */
  public Kernel attention(
      int heads, @Nullable IDropout onAttention, boolean residual, double epsilon) {
    long headSize = outputs / heads;
    Range own = group.share(heads);
    // The keys' bias would have a gradient of zero, and the values' would add to the last one.
    return block(
        residual,
        epsilon,
        Linear.byColumns("Wqkv", null, inputs, own.times(3 * headSize), group),
        new Attend((int) own.length(), headSize, Noise.of(onAttention, group)),
        Linear.byRows("Wout", "bout", own.times(headSize), outputs, group));
  }

  /** Returns a two-layer perceptron with GELU, split by hidden units. */
  public Kernel geluBlock(long hidden, boolean residual, double epsilon) {
    Range own = group.share(hidden);
    return block(
        residual,
        epsilon,
        Linear.byColumns("Win", "bin", inputs, own, group),
        Pointwise.GELU,
        Linear.byRows("Wout", "bout", own, outputs, group));
  }

  private Kernel block(boolean residual, double epsilon, Linear in, Kernel middle, Linear out) {
    Kernel branch = Chain.of(dropout(), in, middle, out);
    return rows(residual ? new Residual(Chain.of(new Normalize(inputs, epsilon), branch)) : branch);
  }

  private Kernel byColumns(boolean biased) {
    return Chain.of(
        dropout(),
        Linear.byColumns(MATRIX, biased ? BIAS : null, inputs, group.share(outputs), group));
  }

  private Kernel byRows(boolean biased, boolean arrivesSplit, Kernel after) {
    Range own = group.share(inputs);
    Kernel before =
        arrivesSplit
            ? Noise.of(layer.getIDropout(), group)
            : Chain.of(dropout(), new Features(inputs, group).scattering());
    Kernel product = Linear.byRows(MATRIX, biased ? BIAS : null, own, outputs, group);
    return new Rows(Chain.of(before, product, after), format, arrivesSplit ? own.length() : inputs);
  }

  private Kernel activation() {
    return Chain.of(
        Pointwise.MASK_VALUES, Pointwise.activation(layer.getActivationFn()), Pointwise.MASK);
  }

  private Kernel dropout() {
    return Noise.of(layer.getIDropout(), TensorGroup.ALONE);
  }

  private Kernel rows(Kernel... links) {
    return new Rows(Chain.of(links), format, inputs);
  }
}
