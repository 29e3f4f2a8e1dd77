package org.dl4jdist;

import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.dl4jdist.collectives.settings.Log;
import org.nd4j.linalg.api.buffer.DataType;

/** A strategy as text. */
final class StrategyText {
  private static final int LONGEST = 1 << 16;
  private static final Pattern SIZE = Pattern.compile("(\\d{1,12})(?:([kmg])i?)?b?");

  /** Every key, in the order in which they are printed. */
  private static final List<Key> KEYS =
      List.of(
          new Key("dp", "2", (b, v) -> b.dataParallel(v.count())),
          new Key("tp", "2", (b, v) -> b.tensorParallel(v.count())),
          new Key("pp", "2", (b, v) -> b.pipelineParallel(v.count())),
          new Key("zero", "1", (b, v) -> b.zero(v.count())),
          new Key(
              "shard",
              "node",
              (b, v) -> {
                if (v.word().equals("node")) {
                  b.shardWithinNodes();
                } else {
                  b.shardOver(v.count());
                }
              }),
          new Key("micro", "4", (b, v) -> b.microBatches(v.count())),
          new Key("schedule", "gpipe", (b, v) -> b.schedule(v.schedule())),
          new Key("chunks", "2", (b, v) -> b.chunks(v.count())),
          new Key("cut", "layer2", (b, v) -> b.cutBefore(v.layers())),
          new Key("column", "layer0", (b, v) -> b.columnParallel(v.layers())),
          new Key("row", "layer1", (b, v) -> b.rowParallel(v.layers())),
          new Key("replicate", "layer0", (b, v) -> b.replicate(v.layers())),
          new Key("data", "rank0", (b, v) -> b.rankZeroReads(v.is("rank0", "same"))),
          new Key("batchnorm", "local", (b, v) -> b.localBatchNorm(v.is("local", "global"))),
          new Key("perexample", "centered", (b, v) -> b.perExample(v.layers())),
          new Key("clip", "1.0", (b, v) -> b.clipNorm(v.number())),
          new Key("nonfinite", "skip", (b, v) -> b.skipNonFinite(v.is("skip", "keep"))),
          new Key("recompute", "true", (b, v) -> b.recompute(v.is("true", "false"))),
          new Key("compress", "bf16", (b, v) -> b.compress(v.halfType())),
          new Key("bucket", "25m", (b, v) -> b.bucketBytes(v.size())),
          new Key("overlap", "false", (b, v) -> b.overlap(v.is("true", "false"))),
          new Key("check", "100", (b, v) -> b.checkInterval(v.count())));

  private record Key(String name, String example, BiConsumer<Strategy.Builder, Value> setter) {}

  /**
   * A key's value.
   *
   * @param text as it was written, for the names of layers
   */
  private record Value(Key key, String text) {
    String word() {
      return normalize(text);
    }

    int count() {
      if (!word().matches("-?\\d{1,9}")) {
        throw refusal("a whole number");
      }
      return Integer.parseInt(word());
    }

    double number() {
      if (!word().matches("-?(\\d+\\.?\\d*|\\.\\d+)(e[-+]?\\d+)?")) {
        throw refusal("a number");
      }
      return Double.parseDouble(word());
    }

    long size() {
      Matcher size = SIZE.matcher(word());
      int shift =
          size.matches() && size.group(2) != null ? 10 * ("kmg".indexOf(size.group(2)) + 1) : 0;
      if (!size.matches() || Long.parseLong(size.group(1)) > Long.MAX_VALUE >> shift) {
        throw refusal("a number of bytes, with k, m or g after it if you like");
      }
      return Long.parseLong(size.group(1)) << shift;
    }

    /** Returns true for the one word and false for the other. */
    boolean is(String yes, String no) {
      if (!word().equals(yes) && !word().equals(no)) {
        throw refusal(yes + " or " + no);
      }
      return word().equals(yes);
    }

    PipelineSchedule schedule() {
      return PipelineSchedule.named(word())
          .orElseThrow(() -> refusal("1f1b, gpipe or interleaved"));
    }

    String[] layers() {
      return Arrays.stream(text.split("\\+", -1)).map(String::strip).toArray(String[]::new);
    }

    DataType halfType() {
      return switch (word()) {
        case "fp16", "float16" -> DataType.FLOAT16;
        case "bf16", "bfloat16" -> DataType.BFLOAT16;
        default -> throw refusal("fp16 or bf16");
      };
    }

    IllegalArgumentException refusal(String wanted) {
      return new IllegalArgumentException(
          String.format(
              "%s must be %s, such as %s=%s, not \"%s\"",
              key.name, wanted, key.name, key.example, Log.printable(text)));
    }
  }

  private StrategyText() {}

  static void read(String text, Strategy.Builder builder) {
    if (text.length() > LONGEST) {
      throw new IllegalArgumentException("A strategy has at most " + LONGEST + " characters");
    }
    Set<String> seen = new HashSet<>();
    for (String pair : text.split(",")) {
      if (!pair.isBlank()) {
        String[] sides = pair.split("=", 2);
        Key key = keyNamed(normalize(sides[0]));
        if (!seen.add(key.name)) {
          throw new IllegalArgumentException("The strategy sets " + key.name + " twice. Keep one.");
        }
        key.setter.accept(builder, new Value(key, sides.length == 2 ? sides[1].strip() : ""));
      }
    }
  }

  static String normalize(String text) {
    return text.replaceAll("\\s", "").toLowerCase(Locale.ROOT);
  }

  private static Key keyNamed(String name) {
    Key nearest = Collections.max(KEYS, Comparator.comparing(key -> likeness(key.name, name)));
    if (nearest.name.equals(name)) {
      return nearest;
    }
    throw new IllegalArgumentException(
        String.format(
            "A strategy has no key \"%s\". \"%s=%s\" would work; the keys are %s.",
            Log.printable(name),
            nearest.name,
            nearest.example,
            KEYS.stream().map(Key::name).collect(Collectors.joining(", "))));
  }

  /** Scores a key by the start and the letters that it has in common with a word. */
  private static double likeness(String key, String word) {
    long shared = key.chars().filter(letter -> word.indexOf(letter) >= 0).count();
    int prefix = Arrays.mismatch(key.toCharArray(), word.toCharArray());
    return prefix < 0 ? Double.MAX_VALUE : 2 * (prefix + shared) - key.length();
  }

  static String join(Map<String, String> keys) {
    return KEYS.stream()
        .map(Key::name)
        .filter(keys::containsKey)
        .map(name -> name + "=" + keys.get(name))
        .collect(Collectors.joining(","));
  }
}
