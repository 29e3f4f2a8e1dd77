package org.dl4jdist.parallel.tensor;

import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.group.ProcessGroup;
import org.dl4jdist.layers.kernel.TensorGroup;
import org.dl4jdist.parallel.step.Spans;
import org.dl4jdist.parallel.step.Transfer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A process group as the layers' kernels see it. */
record TensorRanks(ProcessGroup group, Spans spans) implements TensorGroup {
  @Override
  public int rank() {
    return group.rank();
  }

  @Override
  public int size() {
    return group.size();
  }

  @Override
  public Runnable startAllReduce(INDArray array, ReduceOp op) {
    return new Transfer("tensor", spans, () -> group.allReduceAsync(array, op)::await)::await;
  }

  @Override
  public INDArray allReduce(INDArray array, ReduceOp op) {
    run(() -> group.allReduce(array, op));
    return array;
  }

  @Override
  public void allGather(INDArray out, INDArray in) {
    run(() -> group.allGather(out, in));
  }

  /** A blocking call is all wait, and spares the engine's thread a wake-up. */
  private void run(Runnable collective) {
    new Transfer("tensor", spans, () -> collective).await();
  }
}
