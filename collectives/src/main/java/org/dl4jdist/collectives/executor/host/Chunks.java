package org.dl4jdist.collectives.executor.host;

import java.util.List;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.jspecify.annotations.Nullable;

/** Where the chunks of the running call's input or output lie. All results are in bytes. */
final class Chunks {
  private final Schedule schedule;
  private final int chunksPerPart;
  private long address;
  private int elementBytes;
  private @Nullable Parts unevenParts;
  private long evenCount = -1;
  private long evenStride;

  Chunks(Schedule schedule) {
    this.schedule = schedule;
    this.chunksPerPart = schedule.chunksPerPart();
  }

  /** Describes an array of the given parts or, if there are none, of parts of {@code count}. */
  void describe(long address, int elementBytes, @Nullable Parts parts, long count) {
    this.address = address;
    this.elementBytes = elementBytes;
    this.unevenParts = parts;
    if (count != evenCount) {
      evenCount = count;
      evenStride = schedule.chunkStart(count, 1);
    }
  }

  /** Returns the address of chunk {@code index} of a part. */
  long address(int part, int index) {
    Parts parts = unevenParts;
    long offset = parts == null ? part * evenCount : parts.offset(part);
    return address + (offset + start(part, index)) * elementBytes;
  }

  long bytes(int part, int index) {
    return (start(part, index + 1) - start(part, index)) * elementBytes;
  }

  private long start(int part, int index) {
    Parts parts = unevenParts;
    return parts == null
        ? Math.min(evenCount, index * evenStride)
        : schedule.chunkStart(parts.count(part), index);
  }

  /** Splits a schedule's chunk numbers into part and index ahead of time, to spare a division. */
  Selection select(List<Integer> chunks) {
    return new Selection(
        this,
        chunks.stream().mapToInt(chunk -> chunk / chunksPerPart).toArray(),
        chunks.stream().mapToInt(chunk -> chunk % chunksPerPart).toArray());
  }

  /** The chunks that a step names in one array. */
  record Selection(Chunks array, int[] parts, int[] indices) {
    long address(int nth) {
      return array.address(parts[nth], indices[nth]);
    }

    long bytes(int nth) {
      return array.bytes(parts[nth], indices[nth]);
    }
  }
}
