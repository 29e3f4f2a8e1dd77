package org.dl4jdist.layers.kernel;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.impl.transforms.custom.SoftMax;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Causal scaled dot-product attention for some heads. A row of the input has, head after head, the
 * query, the key and the value; so any run of heads is a run of columns.
 *
 * @param noise dropout on the attention weights
 */
record Attend(int heads, long headSize, Kernel noise) implements Kernel {
  /** Added to a score to give it a weight of exactly 0. */
  private static final double HIDDEN = -1e9;

  private static final int QUERY = 0;
  private static final int KEY = 1;
  private static final int VALUE = 2;

  @Override
  public Result forward(INDArray input, Weights weights, Context context) {
    int steps = context.steps();
    List<Head> all = new ArrayList<>();
    for (int example = 0; example < input.rows() / steps; example++) {
      for (int head = 0; head < heads; head++) {
        all.add(new Head(example, head, (long) all.size() * steps, steps, headSize));
      }
    }
    double scale = 1 / Math.sqrt((double) headSize);
    INDArray attention = Matrices.uninitialized(input.dataType(), (long) all.size() * steps, steps);
    INDArray causal = causal(steps, input.dataType());
    INDArray hiding = causal;
    for (Head head : all) {
      if (head.number == 0) {
        hiding = hidePadding(causal, head.example, context);
      }
      INDArray scores = head.square(attention).assign(hiding);
      Matrices.multiply(scale, head.of(input, QUERY), head.of(input, KEY).transpose(), 1, scores);
    }
    Nd4j.exec((CustomOp) new SoftMax(attention, attention, 1));
    Result dropped = noise.forward(attention, weights, context);
    INDArray output = Matrices.uninitialized(input.dataType(), input.rows(), heads * headSize);
    for (Head head : all) {
      Matrices.multiply(
          1, head.square(dropped.output()), head.of(input, VALUE), 0, head.result(output));
    }
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          INDArray result = Matrices.like(input);
          INDArray ofDropped = Matrices.like(attention);
          for (Head head : all) {
            INDArray ofHead = head.result(gradient);
            INDArray used = head.square(dropped.output());
            Matrices.multiply(1, used.transpose(), ofHead, 0, head.of(result, VALUE));
            Matrices.multiply(
                1, ofHead, head.of(input, VALUE).transpose(), 0, head.square(ofDropped));
          }
          INDArray ofScores = dropped.backward().run(ofDropped, bound, gradients, true);
          ofScores.subiColumnVector(Matrices.rowSums(ofScores.mul(attention), 1)).muli(attention);
          for (Head head : all) {
            INDArray square = head.square(ofScores);
            Matrices.multiply(scale, square, head.of(input, KEY), 0, head.of(result, QUERY));
            Matrices.multiply(
                scale, square.transpose(), head.of(input, QUERY), 0, head.of(result, KEY));
          }
          return result;
        });
  }

  private static INDArray causal(int steps, DataType type) {
    float[] hiding = new float[Math.multiplyExact(steps, steps)];
    for (int query = 0; query < steps; query++) {
      Arrays.fill(hiding, query * steps + query + 1, (query + 1) * steps, (float) HIDDEN);
    }
    return Nd4j.createFromArray(hiding).castTo(type).reshape('c', steps, steps);
  }

  /** Hides padded steps from every step but themselves, so that each has something to attend to. */
  private static INDArray hidePadding(INDArray causal, int example, Context context) {
    INDArray mask = context.mask();
    if (mask == null) {
      return causal;
    }
    int steps = context.steps();
    INDArray live = Matrices.block(mask, (long) example * steps, steps, 0, 1).neq(0);
    INDArray padding = live.castTo(causal.dataType()).rsubi(1).muli(HIDDEN).reshape(1, steps);
    INDArray hiding = causal.dup('c').addiRowVector(padding);
    for (int step = 0; step < steps; step++) {
      hiding.putScalar(step, step, 0);
    }
    return hiding;
  }

  /** One head of one example, and where it is in each matrix. */
  private record Head(int example, int number, long firstScore, int steps, long size) {
    INDArray of(INDArray projections, int part) {
      return slot(projections, 3L * number + part);
    }

    INDArray result(INDArray results) {
      return slot(results, number);
    }

    INDArray square(INDArray scores) {
      return Matrices.block(scores, firstScore, steps, 0, steps);
    }

    private INDArray slot(INDArray matrix, long index) {
      return Matrices.block(matrix, (long) example * steps, steps, index * size, size);
    }
  }
}
