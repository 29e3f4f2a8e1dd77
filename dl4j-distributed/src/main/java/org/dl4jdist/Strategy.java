package org.dl4jdist;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.data.Buckets;
import org.dl4jdist.parallel.data.GradientHook;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.tensor.Split;
import org.dl4jdist.parallel.zero.ZeroOptions;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * How a model is spread over the ranks. A strategy is immutable, and is written as text or built in
 * code:
 *
 * <pre>{@code
 * Strategy.parse("dp=2,tp=2,pp=2,zero=1,micro=4")
 * Strategy.builder().zero(3).clipNorm(1.0).build()
 * }</pre>
 *
 * <p>Every key may be left out, and none at all is plain data parallelism. The methods of {@link
 * Builder} name their keys.
 */
public final class Strategy {
  private static final int MOST = 1 << 16;

  private final int dataParallel;
  private final int tensorParallel;
  private final int pipelineParallel;
  private final int zero;
  private final int shards;
  private final int microBatches;
  private final boolean rankZeroReads;
  private final boolean localBatchNorm;
  private final Set<String> perExample;
  private final double clipNorm;
  private final boolean skipNonFinite;
  private final boolean recompute;
  private final long bucketBytes;
  private final boolean overlap;
  private final int checkInterval;
  private final GradientHook hook;
  private final Placement placement;

  /** The keys that were set, as text. */
  private final Map<String, String> keys;

  private Strategy(Builder builder) {
    dataParallel = builder.dataParallel;
    tensorParallel = builder.tensorParallel;
    pipelineParallel = builder.pipelineParallel;
    zero = builder.zero;
    shards = builder.shards;
    microBatches = builder.microBatches;
    rankZeroReads = builder.rankZeroReads;
    localBatchNorm = builder.localBatchNorm;
    perExample = builder.perExample;
    clipNorm = builder.clipNorm;
    skipNonFinite = builder.skipNonFinite;
    recompute = builder.recompute;
    bucketBytes = builder.bucketBytes;
    overlap = builder.overlap;
    checkInterval = builder.checkInterval;
    hook = builder.hook;
    placement =
        new Placement(builder.schedule, builder.chunks, builder.cuts, Map.copyOf(builder.splits));
    keys = StrategyText.inOrder(builder.keys);
  }

  /** Returns plain data parallelism over all ranks. */
  public static Strategy dataParallel() {
    return builder().build();
  }

  /** Returns a builder that starts from plain data parallelism. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Reads {@code key=value} pairs with commas between them. Spaces and letter case do not matter.
   *
   * @throws IllegalArgumentException if a key or value is not valid; the message has one that is
   */
  public static Strategy parse(String text) {
    return builder().parse(text).build();
  }

  /**
   * Returns the number of data ranks in a group of the given size.
   *
   * @throws IllegalArgumentException if the strategy does not fit it; the message has one that does
   */
  public int dataParallel(int ranks) {
    long model = (long) tensorParallel * pipelineParallel;
    if (ranks % model == 0 && (dataParallel == 0 || dataParallel * model == ranks)) {
      return (int) (ranks / model);
    }
    int tensor = largestDivisor(ranks, tensorParallel);
    int pipeline = largestDivisor(ranks / tensor, pipelineParallel);
    Map<String, String> fitting = new HashMap<>(keys);
    fitting.put("dp", Integer.toString(ranks / tensor / pipeline));
    fitting.replace("tp", Integer.toString(tensor));
    fitting.replace("pp", Integer.toString(pipeline));
    if (pipeline != pipelineParallel) {
      fitting.remove("cut");
    }
    throw new IllegalArgumentException(
        String.format(
            "The strategy \"%s\" needs %s%d ranks, but the group has %d. \"%s\" would work.",
            this,
            dataParallel == 0 ? "a multiple of " : "",
            Math.max(1, dataParallel) * model,
            ranks,
            StrategyText.join(fitting)));
  }

  /** Returns this strategy's text with other sizes, and without the keys that suit only the old. */
  String resized(int tensor, int pipeline) {
    Map<String, String> fitting = new HashMap<>(keys);
    fitting.keySet().removeAll(List.of("dp", "schedule", "chunks", "cut"));
    fitting.replace("tp", Integer.toString(tensor));
    fitting.replace("pp", Integer.toString(pipeline));
    return StrategyText.join(fitting);
  }

  static int largestDivisor(int number, int most) {
    return IntStream.rangeClosed(1, most).filter(divisor -> number % divisor == 0).max().orElse(1);
  }

  /** Returns the number of ranks that share each layer. */
  public int tensorParallel() {
    return tensorParallel;
  }

  /** Returns the number of ranks in a pipeline. */
  public int pipelineParallel() {
    return pipelineParallel;
  }

  /** Returns the stage of ZeRO, or 0. */
  public int zero() {
    return zero;
  }

  /** Returns the number of micro-batches in a step. */
  public int microBatches() {
    return microBatches;
  }

  /** Returns whether rank 0 alone reads the data. */
  public boolean rankZeroReads() {
    return rankZeroReads;
  }

  Placement placement() {
    return placement;
  }

  boolean localBatchNorm() {
    return localBatchNorm;
  }

  Set<String> perExample() {
    return perExample;
  }

  boolean recompute() {
    return recompute;
  }

  int checkInterval() {
    return checkInterval;
  }

  Optimizer.Options optimizerOptions() {
    return new Optimizer.Options(clipNorm, skipNonFinite, false);
  }

  ZeroOptions zeroOptions() {
    return new ZeroOptions(zero, shards, bucketOptions());
  }

  Buckets.Options bucketOptions() {
    return new Buckets.Options(bucketBytes, overlap, hook);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Strategy strategy
        && keys.equals(strategy.keys)
        && (keys.containsKey("compress") || hook.equals(strategy.hook));
  }

  @Override
  public int hashCode() {
    return keys.hashCode();
  }

  /** Returns text that {@link #parse} reads as this strategy, but for a hook of the user's own. */
  @Override
  public String toString() {
    return StrategyText.join(keys);
  }

  /** Builds a strategy. Each method throws IllegalArgumentException for a value out of range. */
  public static final class Builder {
    private final Map<String, String> keys = new HashMap<>();
    private int dataParallel;
    private int tensorParallel = 1;
    private int pipelineParallel = 1;
    private int zero;
    private int shards = ZeroOptions.ALL;
    private int microBatches = 1;
    private boolean rankZeroReads;
    private boolean localBatchNorm;
    private Set<String> perExample = Set.of();
    private double clipNorm = Double.POSITIVE_INFINITY;
    private boolean skipNonFinite;
    private boolean recompute;
    private long bucketBytes;
    private boolean overlap = true;
    private int checkInterval = 100;
    private GradientHook hook = GradientHook.ALL_REDUCE;
    private PipelineSchedule schedule = PipelineSchedule.ONE_F_ONE_B;
    private int chunks;
    private List<String> cuts = List.of();
    private final Map<Split, List<String>> splits = new EnumMap<>(Split.class);

    private Builder() {}

    /** Sets the keys that a text has, as {@link Strategy#parse} reads it. */
    public Builder parse(String text) {
      StrategyText.read(text, this);
      return this;
    }

    /** {@code dp}: the number of shares of a batch. By default it takes the ranks left over. */
    public Builder dataParallel(int ranks) {
      dataParallel = count("dp", ranks, 1, MOST);
      return this;
    }

    /** {@code tp}: the number of ranks that share each layer. */
    public Builder tensorParallel(int ranks) {
      tensorParallel = count("tp", ranks, 1, MOST);
      return this;
    }

    /** {@code pp}: the number of ranks in a pipeline. */
    public Builder pipelineParallel(int ranks) {
      pipelineParallel = count("pp", ranks, 1, MOST);
      return this;
    }

    /** {@code zero}: 1 shards updater state, 2 gradients too, and 3 parameters too. */
    public Builder zero(int stage) {
      zero = count("zero", stage, 0, 3);
      return this;
    }

    /** {@code shard}: ZeRO shards over so many data ranks, and replicates across such groups. */
    public Builder shardOver(int ranks) {
      shards = count("shard", ranks, 1, MOST);
      return this;
    }

    /** {@code shard=node}: ZeRO shards within each node, and replicates across nodes. */
    public Builder shardWithinNodes() {
      shards = ZeroOptions.NODE;
      return note("shard", "node");
    }

    /** {@code micro}: cuts each share into so many parts, whose gradients add up to one update. */
    public Builder microBatches(int count) {
      microBatches = count("micro", count, 1, MOST);
      return this;
    }

    /** {@code schedule}: the order of a pipeline's passes; 1F1B by default. */
    public Builder schedule(PipelineSchedule order) {
      schedule = order;
      return note("schedule", order.word());
    }

    /** {@code chunks}: the stages on each pipeline rank; by default 2 if interleaved, else 1. */
    public Builder chunks(int count) {
      chunks = count("chunks", count, 1, MOST);
      return this;
    }

    /** {@code cut=a+b}: the layers that start a stage. By default stages are balanced by cost. */
    public Builder cutBefore(String... layers) {
      cuts = layers("cut", layers);
      return this;
    }

    /** {@code column=a+b}: the tensor ranks split these layers by outputs. */
    public Builder columnParallel(String... layers) {
      splits.put(Split.COLUMN, layers("column", layers));
      return this;
    }

    /** {@code row=a+b}: the tensor ranks split these layers by inputs. */
    public Builder rowParallel(String... layers) {
      splits.put(Split.ROW, layers("row", layers));
      return this;
    }

    /** {@code replicate=a+b}: every tensor rank computes these layers whole. */
    public Builder replicate(String... layers) {
      splits.put(Split.REPLICATE, layers("replicate", layers));
      return this;
    }

    /** {@code data=rank0}: rank 0 alone reads each batch, and deals out the shares. */
    public Builder rankZeroReads(boolean on) {
      rankZeroReads = on;
      return note("data", on ? "rank0" : "same");
    }

    /** {@code batchnorm=local}: statistics of each micro-batch alone, which is not exact. */
    public Builder localBatchNorm(boolean on) {
      localBatchNorm = on;
      return note("batchnorm", on ? "local" : "global");
    }

    /**
     * {@code perexample=a+b}: takes these SameDiff variables as computed for each example apart.
     */
    public Builder perExample(String... variables) {
      perExample = Set.copyOf(layers("perexample", variables));
      return this;
    }

    /** {@code clip}: scales the whole model's gradient down to at most this L2 norm. */
    public Builder clipNorm(double norm) {
      if (!(norm > 0 && Double.isFinite(norm))) {
        throw new IllegalArgumentException(
            "clip must be a positive number, such as clip=1.0, not " + norm);
      }
      clipNorm = norm;
      return note("clip", norm);
    }

    /** {@code nonfinite=skip}: all ranks skip a step whose gradient has a NaN or an infinity. */
    public Builder skipNonFinite(boolean on) {
      skipNonFinite = on;
      return note("nonfinite", on ? "skip" : "keep");
    }

    /** {@code recompute}: keeps few activations, and runs the forward pass again in backward. */
    public Builder recompute(boolean on) {
      recompute = on;
      return note("recompute", on);
    }

    /** {@code bucket}: gradients leave in such pieces; by default a quarter, at most 25 MiB. */
    public Builder bucketBytes(long bytes) {
      if (bytes < 1) {
        throw new IllegalArgumentException(
            "bucket must be a positive size, such as bucket=25m, not " + bytes);
      }
      bucketBytes = bytes;
      return note("bucket", bytes);
    }

    /** {@code overlap}: whether gradients leave while backward goes on, as they do by default. */
    public Builder overlap(boolean on) {
      overlap = on;
      return note("overlap", on);
    }

    /**
     * {@code check}: the batches between checks that replicas are equal; by default 100, 0 for
     * none.
     */
    public Builder checkInterval(int batches) {
      checkInterval = count("check", batches, 0, Integer.MAX_VALUE);
      return this;
    }

    /** {@code compress}: gradients travel as FLOAT16 or BFLOAT16, which is not exact. */
    public Builder compress(DataType type) {
      hook = GradientHook.compressTo(type);
      return note("compress", type == DataType.FLOAT16 ? "fp16" : "bf16");
    }

    /** Sums the buckets of gradients in the user's own way. It has no key. */
    public Builder gradientHook(GradientHook newHook) {
      hook = Objects.requireNonNull(newHook);
      keys.remove("compress");
      return this;
    }

    /** Returns the strategy. */
    public Strategy build() {
      if (shards != ZeroOptions.ALL && zero == 0) {
        throw new IllegalArgumentException(
            "shard needs a stage of ZeRO. \"zero=3,shard=" + keys.get("shard") + "\" would work.");
      }
      return new Strategy(this);
    }

    private int count(String key, int value, int least, int most) {
      if (value < least || value > most) {
        throw new IllegalArgumentException(
            String.format(
                "%s must be from %d to %d, such as %s=%d, not %d",
                key, least, most, key, value < least ? least : most, value));
      }
      note(key, value);
      return value;
    }

    private List<String> layers(String key, String... names) {
      if (names.length == 0 || Arrays.stream(names).anyMatch(String::isBlank)) {
        throw new IllegalArgumentException(
            key + " must name layers, such as " + key + "=layer1+layer3");
      }
      note(key, Arrays.stream(names).map(StrategyText::normalize).collect(Collectors.joining("+")));
      return List.of(names);
    }

    private Builder note(String key, Object value) {
      keys.put(key, value.toString());
      return this;
    }
  }
}
