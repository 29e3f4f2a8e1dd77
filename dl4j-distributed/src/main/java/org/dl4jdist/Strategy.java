package org.dl4jdist;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.dl4jdist.parallel.data.GradientHook;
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

  private final Choices choices;

  private Strategy(Choices choices) {
    this.choices = choices;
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
    return choices.dataParallel(ranks);
  }

  /** Returns the number of ranks that share each layer. */
  public int tensorParallel() {
    return choices.tensorParallel();
  }

  /** Returns the number of ranks in a pipeline. */
  public int pipelineParallel() {
    return choices.pipelineParallel();
  }

  /** Returns the stage of ZeRO, or 0. */
  public int zero() {
    return choices.zero();
  }

  /** Returns the number of micro-batches in a step. */
  public int microBatches() {
    return choices.microBatches();
  }

  /** Returns whether rank 0 alone reads the data. */
  public boolean rankZeroReads() {
    return choices.rankZeroReads();
  }

  Choices choices() {
    return choices;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Strategy strategy && choices.areAlike(strategy.choices);
  }

  @Override
  public int hashCode() {
    return choices.keys().hashCode();
  }

  /** Returns text that {@link #parse} reads as this strategy, but for a hook of the user's own. */
  @Override
  public String toString() {
    return StrategyText.join(choices.keys());
  }

  /** Builds a strategy. Each method throws IllegalArgumentException for a value out of range. */
  public static final class Builder {
    private final Map<String, String> keys = new HashMap<>();
    private final Map<String, List<String>> names = new HashMap<>();
    private GradientHook hook = GradientHook.ALL_REDUCE;

    private Builder() {}

    /** Sets the keys that a text has, as {@link Strategy#parse} reads it. */
    public Builder parse(String text) {
      StrategyText.read(text, this);
      return this;
    }

    /** {@code dp}: the number of shares of a batch. By default it takes the ranks left over. */
    public Builder dataParallel(int ranks) {
      return count("dp", ranks, 1, MOST);
    }

    /** {@code tp}: the number of ranks that share each layer. */
    public Builder tensorParallel(int ranks) {
      return count("tp", ranks, 1, MOST);
    }

    /** {@code pp}: the number of ranks in a pipeline. */
    public Builder pipelineParallel(int ranks) {
      return count("pp", ranks, 1, MOST);
    }

    /** {@code zero}: 1 shards updater state, 2 gradients too, and 3 parameters too. */
    public Builder zero(int stage) {
      return count("zero", stage, 0, 3);
    }

    /** {@code shard}: ZeRO shards over so many data ranks, and replicates across such groups. */
    public Builder shardOver(int ranks) {
      return count("shard", ranks, 1, MOST);
    }

    /** {@code shard=node}: ZeRO shards within each node, and replicates across nodes. */
    public Builder shardWithinNodes() {
      return note("shard", "node");
    }

    /** {@code micro}: cuts each share into so many parts, whose gradients add up to one update. */
    public Builder microBatches(int count) {
      return count("micro", count, 1, MOST);
    }

    /** {@code schedule}: the order of a pipeline's passes; 1F1B by default. */
    public Builder schedule(PipelineSchedule order) {
      return note("schedule", order.word());
    }

    /** {@code chunks}: the stages on each pipeline rank; by default 2 if interleaved, else 1. */
    public Builder chunks(int count) {
      return count("chunks", count, 1, MOST);
    }

    /** {@code cut=a+b}: the layers that start a stage. By default stages are balanced by cost. */
    public Builder cutBefore(String... layers) {
      return layers("cut", layers);
    }

    /** {@code column=a+b}: the tensor ranks split these layers by outputs. */
    public Builder columnParallel(String... layers) {
      return layers("column", layers);
    }

    /** {@code row=a+b}: the tensor ranks split these layers by inputs. */
    public Builder rowParallel(String... layers) {
      return layers("row", layers);
    }

    /** {@code replicate=a+b}: every tensor rank computes these layers whole. */
    public Builder replicate(String... layers) {
      return layers("replicate", layers);
    }

    /** {@code data=rank0}: rank 0 alone reads each batch, and deals out the shares. */
    public Builder rankZeroReads(boolean on) {
      return note("data", on ? "rank0" : "same");
    }

    /** {@code batchnorm=local}: statistics of each micro-batch alone, which is not exact. */
    public Builder localBatchNorm(boolean on) {
      return note("batchnorm", on ? "local" : "global");
    }

    /**
     * {@code perexample=a+b}: takes these SameDiff variables as computed for each example apart.
     */
    public Builder perExample(String... variables) {
      return layers("perexample", variables);
    }

    /** {@code clip}: scales the whole model's gradient down to at most this L2 norm. */
    public Builder clipNorm(double norm) {
      if (!(norm > 0 && Double.isFinite(norm))) {
        throw new IllegalArgumentException(
            "clip must be a positive number, such as clip=1.0, not " + norm);
      }
      return note("clip", norm);
    }

    /** {@code nonfinite=skip}: all ranks skip a step whose gradient has a NaN or an infinity. */
    public Builder skipNonFinite(boolean on) {
      return note("nonfinite", on ? "skip" : "keep");
    }

    /** {@code recompute}: keeps few activations, and runs the forward pass again in backward. */
    public Builder recompute(boolean on) {
      return note("recompute", on);
    }

    /** {@code bucket}: gradients leave in such pieces; by default a quarter, at most 25 MiB. */
    public Builder bucketBytes(long bytes) {
      if (bytes < 1) {
        throw new IllegalArgumentException(
            "bucket must be a positive size, such as bucket=25m, not " + bytes);
      }
      return note("bucket", bytes);
    }

    /** {@code overlap}: whether gradients leave while backward goes on, as they do by default. */
    public Builder overlap(boolean on) {
      return note("overlap", on);
    }

    /**
     * {@code check}: the batches between checks that replicas are equal; by default 100, 0 for
     * none.
     */
    public Builder checkInterval(int batches) {
      return count("check", batches, 0, Integer.MAX_VALUE);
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
      var choices = new Choices(Map.copyOf(keys), Map.copyOf(names), hook);
      if (keys.containsKey("shard") && choices.zero() == 0) {
        throw new IllegalArgumentException(
            "shard needs a stage of ZeRO. \"zero=3,shard=" + keys.get("shard") + "\" would work.");
      }
      return new Strategy(choices);
    }

    private Builder count(String key, int value, int least, int most) {
      if (value < least || value > most) {
        throw new IllegalArgumentException(
            String.format(
                "%s must be from %d to %d, such as %s=%d, not %d",
                key, least, most, key, value < least ? least : most, value));
      }
      return note(key, value);
    }

    private Builder layers(String key, String... layers) {
      if (layers.length == 0 || Arrays.stream(layers).anyMatch(String::isBlank)) {
        throw new IllegalArgumentException(
            key + " must name layers, such as " + key + "=layer1+layer3");
      }
      names.put(key, List.of(layers));
      return note(key, StrategyText.normalize(String.join("+", layers)));
    }

    private Builder note(String key, Object value) {
      keys.put(key, value.toString());
      return this;
    }
  }
}
