package org.dl4jdist;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.dl4jdist.parallel.data.Buckets;
import org.dl4jdist.parallel.data.GradientHook;
import org.dl4jdist.parallel.optimizer.Optimizer;
import org.dl4jdist.parallel.tensor.Split;
import org.dl4jdist.parallel.zero.ZeroOptions;

/**
 * What a strategy's keys ask of each part of the step, and the default for a key that is left out.
 *
 * @param keys those that were set, as the builder has checked and spelled them
 * @param names for the keys that name layers or variables, those as the user wrote them
 */
record Choices(Map<String, String> keys, Map<String, List<String>> names, GradientHook hook) {
  int tensorParallel() {
    return count("tp", 1);
  }

  int pipelineParallel() {
    return count("pp", 1);
  }

  int zero() {
    return count("zero", 0);
  }

  int microBatches() {
    return count("micro", 1);
  }

  int checkInterval() {
    return count("check", 100);
  }

  boolean rankZeroReads() {
    return is("data", "rank0");
  }

  boolean localBatchNorm() {
    return is("batchnorm", "local");
  }

  boolean recompute() {
    return is("recompute", "true");
  }

  Set<String> perExample() {
    return Set.copyOf(named("perexample"));
  }

  Placement placement() {
    return new Placement(
        PipelineSchedule.named(keys.getOrDefault("schedule", "1f1b")).orElseThrow(),
        count("chunks", 0),
        named("cut"),
        Map.of(
            Split.COLUMN, named("column"),
            Split.ROW, named("row"),
            Split.REPLICATE, named("replicate")));
  }

  Optimizer.Options optimizerOptions() {
    double clipNorm = Double.parseDouble(keys.getOrDefault("clip", "Infinity"));
    return new Optimizer.Options(clipNorm, is("nonfinite", "skip"), false);
  }

  ZeroOptions zeroOptions() {
    int shards = is("shard", "node") ? ZeroOptions.NODE : count("shard", ZeroOptions.ALL);
    return new ZeroOptions(zero(), shards, bucketOptions());
  }

  Buckets.Options bucketOptions() {
    long bytes = Long.parseLong(keys.getOrDefault("bucket", "0"));
    return new Buckets.Options(bytes, !is("overlap", "false"), hook);
  }

  /** Returns the number of data ranks in a group, or throws with a strategy that would fit it. */
  int dataParallel(int ranks) {
    int asked = count("dp", 0);
    long model = (long) tensorParallel() * pipelineParallel();
    if (ranks % model == 0 && (asked == 0 || asked * model == ranks)) {
      return (int) (ranks / model);
    }
    int tensor = largestDivisor(ranks, tensorParallel());
    int pipeline = largestDivisor(ranks / tensor, pipelineParallel());
    Map<String, String> fitting = withSizes(tensor, pipeline);
    fitting.put("dp", Integer.toString(ranks / tensor / pipeline));
    if (pipeline != pipelineParallel()) {
      fitting.remove("cut");
    }
    throw new IllegalArgumentException(
        String.format(
            "The strategy \"%s\" needs %s%d ranks, but the group has %d. \"%s\" would work.",
            StrategyText.join(keys),
            asked == 0 ? "a multiple of " : "",
            Math.max(1, asked) * model,
            ranks,
            StrategyText.join(fitting)));
  }

  /** Returns the text of a strategy on as many ranks, for a model of so few heads and layers. */
  String fittedTo(int heads, int layers) {
    Map<String, String> fitting =
        withSizes(
            largestDivisor(tensorParallel(), heads), largestDivisor(pipelineParallel(), layers));
    fitting.keySet().removeAll(List.of("dp", "schedule", "chunks", "cut"));
    return StrategyText.join(fitting);
  }

  /** Names may be spelled differently, and each {@code compress} makes a hook of its own. */
  boolean areAlike(Choices other) {
    return keys.equals(other.keys) && (keys.containsKey("compress") || hook.equals(other.hook));
  }

  private Map<String, String> withSizes(int tensor, int pipeline) {
    Map<String, String> changed = new HashMap<>(keys);
    changed.replace("tp", Integer.toString(tensor));
    changed.replace("pp", Integer.toString(pipeline));
    return changed;
  }

  private static int largestDivisor(int number, int most) {
    return IntStream.rangeClosed(1, Math.min(number, most))
        .filter(divisor -> number % divisor == 0)
        .max()
        .orElse(1);
  }

  private int count(String key, int otherwise) {
    String value = keys.get(key);
    return value == null ? otherwise : Integer.parseInt(value);
  }

  private boolean is(String key, String word) {
    return word.equals(keys.get(key));
  }

  private List<String> named(String key) {
    return names.getOrDefault(key, List.of());
  }
}
