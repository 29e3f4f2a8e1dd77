package org.dl4jdist.collectives.settings;

import java.util.Arrays;
import java.util.List;

/**
 * The words of one list-valued variable.
 *
 * @param ours the words that select something here
 * @param lacking the words that NCCL knows and this library has nothing for
 */
record Vocabulary(List<String> ours, List<String> lacking) {
  static final Vocabulary ALGORITHMS =
      new Vocabulary(
          List.of(
              "Ring",
              "Tree",
              "HalvingDoubling",
              "RecursiveDoubling",
              "OneShot",
              "TwoShot",
              "Bruck",
              "Pairwise",
              "Hierarchical"),
          List.of("CollNet", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree"));

  static final Vocabulary PROTOCOLS = new Vocabulary(List.of("Simple", "LL"), List.of("LL128"));

  static final Vocabulary SUBSYSTEMS =
      new Vocabulary(
          Arrays.stream(Log.Subsystem.values()).map(Enum::name).toList(),
          List.of("NVLS", "PROFILE", "RAS"));

  static final Vocabulary COLLECTIVES =
      new Vocabulary(
          List.of(
              "AllReduce",
              "Broadcast",
              "Reduce",
              "AllGather",
              "ReduceScatter",
              "Gather",
              "Scatter",
              "AllToAll",
              "Barrier"),
          List.of());

  /**
   * The form in which words are compared: {@code ALL_REDUCE} is {@code allreduce}. NCCL's PAT is
   * Bruck's algorithm.
   */
  static String key(String word) {
    String key = Parsers.lowerCase(word.strip()).replace("_", "").replace("-", "");
    return key.equals("pat") ? "bruck" : key;
  }

  boolean lacks(String word) {
    return lacking.stream().anyMatch(known -> key(known).equals(key(word)));
  }

  /** Returns the key of one of our words. */
  String require(String word) {
    if (ours.stream().noneMatch(known -> key(known).equals(key(word)))) {
      throw new IllegalArgumentException(
          "'" + word.strip() + "' is unknown; the valid values are " + String.join(", ", ours));
    }
    return key(word);
  }
}
