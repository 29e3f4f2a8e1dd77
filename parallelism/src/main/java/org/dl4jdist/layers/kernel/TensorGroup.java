package org.dl4jdist.layers.kernel;

import org.dl4jdist.collectives.ReduceOp;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The ranks that compute one layer together. They all have the same examples. */
public interface TensorGroup {
  /** One rank that computes the whole layer. */
  TensorGroup ALONE =
      new TensorGroup() {
        @Override
        public int rank() {
          return 0;
        }

        @Override
        public int size() {
          return 1;
        }

        @Override
        public Runnable startAllReduce(INDArray array, ReduceOp op) {
          return () -> {};
        }

        @Override
        public void allGather(INDArray out, INDArray in) {
          out.assign(in);
        }
      };

  /** Returns this rank's number in the group. */
  int rank();

  /** Returns the number of ranks. */
  int size();

  /** Starts to reduce an array over the ranks, in place, and returns the wait for the result. */
  Runnable startAllReduce(INDArray array, ReduceOp op);

  /** Fills {@code out} with the rows of each rank's {@code in}, one rank after another. */
  void allGather(INDArray out, INDArray in);

  /** Reduces an array over the ranks, in place, and returns it. */
  default INDArray allReduce(INDArray array, ReduceOp op) {
    startAllReduce(array, op).run();
    return array;
  }

  /** Returns this rank's part of {@code count} things. */
  default Range share(long count) {
    return Range.part(count, rank(), size());
  }
}
