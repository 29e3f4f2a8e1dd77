package org.dl4jdist.parallel.zero;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.parallel.shard.Vectors;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Allocates a rank's vectors once, at {@code wrap}, and frees them together. */
final class Memory {
  /** One bucket is in use while its neighbour travels. */
  static final int BUFFERS = 2;

  private final DataType type;
  private final List<INDArray> allocated = new ArrayList<>();

  Memory(DataType type) {
    this.type = type;
  }

  INDArray zeros(long length) {
    INDArray vector = Vectors.zeros(type, length);
    allocated.add(vector);
    return vector;
  }

  /**
   * A vector for each bucket, in buffers that they take turns in. A bucket always has the same one,
   * so its units are always bound to the same arrays, and DL4J's layers need not be built again.
   */
  List<INDArray> takingTurns(List<Bucket> buckets) {
    long[] lengths = bufferLengths(buckets);
    List<INDArray> buffers = Arrays.stream(lengths).mapToObj(this::zeros).toList();
    return buckets.stream()
        .map(bucket -> Vectors.range(buffers.get(bufferOf(bucket)), 0, bucket.length()))
        .toList();
  }

  static long[] bufferLengths(List<Bucket> buckets) {
    long[] lengths = new long[BUFFERS];
    for (Bucket bucket : buckets) {
      lengths[bufferOf(bucket)] = Math.max(lengths[bufferOf(bucket)], bucket.length());
    }
    return lengths;
  }

  static int bufferOf(Bucket bucket) {
    return bucket.index() % BUFFERS;
  }

  void free() {
    allocated.stream().filter(vector -> !vector.isEmpty()).forEach(INDArray::close);
    allocated.clear();
  }
}
