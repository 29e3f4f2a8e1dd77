package org.dl4jdist.layers.kernel;

import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Turns rows whose features are split over the ranks into whole ones, and back. */
record Features(long width, TensorGroup group) {
  /** Returns the kernel that gives every rank all the features. */
  Kernel gathering() {
    return (input, weights, context) ->
        new Kernel.Result(gather(input), (gradient, bound, gradients, toInput) -> own(gradient));
  }

  /** Returns the kernel that leaves each rank its own features. */
  Kernel scattering() {
    return (input, weights, context) ->
        new Kernel.Result(own(input), (gradient, bound, gradients, toInput) -> gather(gradient));
  }

  INDArray own(INDArray whole) {
    return group.size() == 1 ? whole : Matrices.columns(whole, group.share(width)).dup('c');
  }

  INDArray gather(INDArray own) {
    if (group.size() == 1) {
      return own;
    }
    long rows = own.rows();
    long widest = Range.part(width, 0, group.size()).length();
    INDArray padded = own;
    if (own.columns() < widest) {
      padded = Nd4j.zeros(own.dataType(), rows, widest);
      Matrices.block(padded, 0, rows, 0, own.columns()).assign(own);
    }
    INDArray stacked = Matrices.uninitialized(own.dataType(), group.size() * rows, widest);
    group.allGather(stacked, padded);
    INDArray whole = Matrices.uninitialized(own.dataType(), rows, width);
    for (int rank = 0; rank < group.size(); rank++) {
      Range part = Range.part(width, rank, group.size());
      Matrices.columns(whole, part)
          .assign(Matrices.block(stacked, rank * rows, rows, 0, part.length()));
    }
    return whole;
  }
}
