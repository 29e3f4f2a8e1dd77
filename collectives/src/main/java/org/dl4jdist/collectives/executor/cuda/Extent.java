package org.dl4jdist.collectives.executor.cuda;

import java.nio.LongBuffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.jspecify.annotations.Nullable;

/**
 * How a call's input or output divides into parts and chunks. It holds even for an array that this
 * rank does not use, since a rank may pass on chunks that it neither reads nor writes.
 *
 * @param uneven the parts, or null if every part has {@code evenCount} elements
 */
record Extent(Schedule schedule, int elementBytes, @Nullable Parts uneven, long evenCount) {
  /** The words of a {@code Part} in launch.h. */
  static final int PART_WORDS = 3;

  static Extent ofInput(Schedule schedule, Call call, int rank, int ranks) {
    return of(schedule, call, call.inputParts(), call.outputParts(), rank, ranks);
  }

  static Extent ofOutput(Schedule schedule, Call call, int rank, int ranks) {
    return of(schedule, call, call.outputParts(), call.inputParts(), rank, ranks);
  }

  private static Extent of(
      Schedule schedule,
      Call call,
      @Nullable Parts own,
      @Nullable Parts other,
      int rank,
      int ranks) {
    Operation operation = call.operation();
    int parts = operation.partsInput() || operation.partsOutput() ? ranks : 1;
    long count = other == null ? call.count(ranks) / parts : other.count(rank);
    return new Extent(schedule, call.type().bytes(), own, count);
  }

  /** Returns the length of the chunk with an index in the whole array. */
  long chunkBytes(int chunk) {
    long count = uneven == null ? evenCount : uneven.count(chunk / schedule.chunksPerPart());
    int index = chunk % schedule.chunksPerPart();
    return (schedule.chunkStart(count, index + 1) - schedule.chunkStart(count, index))
        * elementBytes;
  }

  /** Returns the length of the longest chunk. */
  long longestChunkBytes() {
    long longest = chunkBytes(0);
    for (int part = 1; uneven != null && part < uneven.size(); part++) {
      longest = Math.max(longest, chunkBytes(part * schedule.chunksPerPart()));
    }
    return longest;
  }

  /**
   * Writes the kernel's {@code Array}.
   *
   * @param table where the kernel will find what {@link #describeParts} wrote
   */
  void describe(LongBuffer words, long base, long table) {
    words
        .put(base)
        .put(uneven == null ? 0 : table)
        .put(evenCount * elementBytes)
        .put(chunkBytes(0));
  }

  /** Writes a {@code Part} for each rank, if they are uneven. */
  void describeParts(LongBuffer words) {
    for (int part = 0; uneven != null && part < uneven.size(); part++) {
      words.put(uneven.offset(part) * elementBytes).put(uneven.count(part) * elementBytes);
      words.put(chunkBytes(part * schedule.chunksPerPart()));
    }
  }
}
