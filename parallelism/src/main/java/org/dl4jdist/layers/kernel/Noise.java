package org.dl4jdist.layers.kernel;

import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import org.deeplearning4j.nn.conf.dropout.IDropout;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.jspecify.annotations.Nullable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.rng.Random;
import org.nd4j.linalg.factory.Nd4j;

/**
 * One of DL4J's kinds of dropout.
 *
 * @param split the ranks over which the features are split, which must draw differently. Ranks with
 *     the same features must draw alike, and do, since their generators are in the same state.
 */
record Noise(IDropout dropout, TensorGroup split) implements Kernel {
  /** Puts a dropout's mask in the current workspace, with all else that the pass saves. */
  private static final LayerWorkspaceMgr CURRENT_WORKSPACE =
      new LayerWorkspaceMgr(Set.of(ArrayType.values()), Map.of(), Map.of()) {
        @Override
        public INDArray createUninitialized(
            ArrayType kind, DataType type, long[] shape, char order) {
          return Nd4j.createUninitialized(type, shape, order);
        }
      };

  static Kernel of(@Nullable IDropout dropout, TensorGroup split) {
    return dropout == null ? Chain.IDENTITY : new Noise(dropout, split);
  }

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    if (!context.training()) {
      return Chain.IDENTITY.forward(input, weights, context);
    }
    IDropout drawn = dropout.clone();
    Random random = Nd4j.getRandom();
    long root = random.rootState();
    long node = random.nodeState();
    if (split.size() > 1) {
      random.setStates(scramble(root, split.rank() + 1), scramble(node, split.rank() + 1));
    }
    INDArray output =
        drawn.applyDropout(
            input, Matrices.like(input), context.iteration(), context.epoch(), CURRENT_WORKSPACE);
    if (split.size() > 1) {
      random.setStates(scramble(root, 0), scramble(node, 0));
    }
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          INDArray result = gradient.dup('c');
          return drawn.backprop(result, result, context.iteration(), context.epoch());
        });
  }

  private static long scramble(long state, int stream) {
    return new SplittableRandom(state + stream).nextLong();
  }
}
