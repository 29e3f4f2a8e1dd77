package org.dl4jdist.parallel.data;

import org.dl4jdist.collectives.Work;
import org.dl4jdist.group.ProcessGroup;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Sums one bucket of gradients over the data ranks. Replace it to compress gradients on their way.
 * This interface is public API.
 *
 * <p>Every rank gets the same buckets in the same order, and must end with bit-identical values.
 * Ranks that are threads of one JVM share the hook of a shared strategy.
 */
@FunctionalInterface
public interface GradientHook {
  /** The exact sum. */
  GradientHook ALL_REDUCE = bucket -> bucket.group().allReduceAsync(bucket.gradients())::await;

  /**
   * Gradients that backward has finished.
   *
   * @param index the same for the same parameters in every step
   * @param gradients this rank's, summed over its examples; the hook puts the result here
   * @param examples the number over all ranks, by which the result will be divided
   * @param group the data ranks, for the hook's use alone
   */
  record Bucket(int index, INDArray gradients, long examples, ProcessGroup group) {}

  /** A sum that has been started. */
  @FunctionalInterface
  interface Reduction {
    /** Blocks until the bucket holds the result. It is called once. */
    void await();
  }

  /** Starts the sum and returns without waiting, so that backward can go on. */
  Reduction start(Bucket bucket);

  /**
   * Returns a hook that sends half the bytes of FLOAT, and is no longer exact.
   *
   * @param type {@code FLOAT16} or {@code BFLOAT16}
   */
  static GradientHook compressTo(DataType type) {
    if (type != DataType.FLOAT16 && type != DataType.BFLOAT16) {
      throw new IllegalArgumentException("Gradients compress to FLOAT16 or BFLOAT16, not " + type);
    }
    return bucket -> {
      // A sum over many examples can pass FLOAT16's largest value where the mean does not.
      INDArray small = bucket.gradients().divi(bucket.examples()).castTo(type);
      Work work = bucket.group().allReduceAsync(small);
      return () -> {
        work.await();
        bucket.gradients().assign(small).muli(bucket.examples());
        if (bucket.gradients().dataType() != type) {
          small.close();
        }
      };
    };
  }
}
