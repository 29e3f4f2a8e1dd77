package org.dl4jdist.collectives.control;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the ranks said about themselves when asked. A rank that is in neither part has left, or
 * could not be asked because the coordinator itself is silent.
 *
 * @param answers the published facts of each rank that answered, in rank order
 * @param silent the ranks that did not answer: frozen, cut off, or in a long garbage collection
 */
public record Survey(Map<Integer, Map<String, String>> answers, List<Integer> silent) {
  /** Words for the call that the rank is waiting in; empty when it is in none. */
  public static final String CALL = "call";

  /** The number of training steps so far. */
  public static final String STEP = "step";

  /** The number of examples that this rank has trained on so far. */
  public static final String SAMPLES = "samples";

  /** The nanoseconds that the rank has spent waiting for others so far. */
  public static final String WAITED_NANOS = "waited";

  /** The stack of the thread that joined, one frame a line. Always published. */
  public static final String STACK = "stack";

  /** The bytes of memory that the process holds. Always published. */
  public static final String MEMORY_BYTES = "memory";

  /** The rank's own {@link System#nanoTime}, for rates. Always published. */
  public static final String CLOCK_NANOS = "clock";

  /** The name of the rank's host. Always published. */
  public static final String HOST = "host";

  /** Returns one fact about one rank, if the rank answered and has published it. */
  public Optional<String> fact(int rank, String name) {
    return Optional.ofNullable(answers.getOrDefault(rank, Map.of()).get(name));
  }
}
