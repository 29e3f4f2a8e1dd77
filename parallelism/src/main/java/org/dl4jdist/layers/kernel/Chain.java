package org.dl4jdist.layers.kernel;

import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Kernels applied one after another. With none, it is the identity. */
record Chain(List<Kernel> links) implements Kernel {
  static final Kernel IDENTITY = new Chain(List.of());

  static Kernel of(Kernel... links) {
    return new Chain(List.of(links));
  }

  @Override
  public List<Weight> weights() {
    return links.stream().flatMap(link -> link.weights().stream()).toList();
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    List<Backward> ways = new ArrayList<>(links.size());
    INDArray values = input;
    for (Kernel link : links) {
      Result result = link.forward(values, weights, context);
      values = result.output();
      ways.add(result.backward());
    }
    return new Result(
        values,
        (gradient, bound, gradients, toInput) -> {
          int last = toInput ? 0 : firstWithWeights();
          INDArray flowing = gradient;
          for (int i = ways.size() - 1; i >= last; i--) {
            flowing = ways.get(i).run(flowing, bound, gradients, toInput || i > last);
          }
          return flowing;
        });
  }

  private int firstWithWeights() {
    return (int) links.stream().takeWhile(link -> link.weights().isEmpty()).count();
  }
}
