package org.dl4jdist.layers.kernel;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.dl4jdist.math.Matrix;
import org.dl4jdist.math.RowWise;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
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
    Matrix projections = Matrix.of(input);
    Matrix scores = Matrix.of(attention);
    Matrix hiding = Matrix.of(causal);
    for (Head head : all) {
      if (head.number == 0 && context.mask() != null) {
        hiding = Matrix.of(hidePadding(causal, head.example, context.mask()));
      }
      Matrix square = head.square(scores);
      square.assign(hiding);
      square.setProduct(
          scale, head.of(projections, QUERY), head.of(projections, KEY).transpose(), 1);
    }
    RowWise.softmax(attention);
    Result dropped = noise.forward(attention, weights, context);
    Matrix used = Matrix.of(dropped.output());
    INDArray output = Matrices.uninitialized(input.dataType(), input.rows(), heads * headSize);
    Matrix results = Matrix.of(output);
    for (Head head : all) {
      head.result(results).setProduct(1, head.square(used), head.of(projections, VALUE), 0);
    }
    return new Result(
        output,
        (gradient, bound, gradients, toInput) -> {
          INDArray result = Matrices.like(input);
          INDArray ofDropped = Matrices.like(attention);
          Matrix ofResults = Matrix.of(gradient);
          Matrix ofProjections = Matrix.of(result);
          Matrix ofUsed = Matrix.of(ofDropped);
          for (Head head : all) {
            Matrix ofHead = head.result(ofResults);
            head.of(ofProjections, VALUE).setProduct(1, head.square(used).transpose(), ofHead, 0);
            head.square(ofUsed).setProduct(1, ofHead, head.of(projections, VALUE).transpose(), 0);
          }
          INDArray ofAttention = dropped.backward().run(ofDropped, bound, gradients, true);
          RowWise.softmaxBackward(ofAttention, attention);
          Matrix ofScores = Matrix.of(ofAttention);
          for (Head head : all) {
            Matrix square = head.square(ofScores);
            head.of(ofProjections, QUERY).setProduct(scale, square, head.of(projections, KEY), 0);
            head.of(ofProjections, KEY)
                .setProduct(scale, square.transpose(), head.of(projections, QUERY), 0);
          }
          return result;
        });
  }

  private static INDArray causal(int steps, DataType type) {
    float[] hiding = new float[Math.multiplyExact(steps, steps)];
    for (int query = 0; query < steps; query++) {
      Arrays.fill(hiding, query * steps + query + 1, (query + 1) * steps, (float) HIDDEN);
    }
    return Matrices.reshape(Nd4j.createFromArray(hiding).castTo(type), steps, steps);
  }

  /** Hides padded steps from every step but themselves, so that each has something to attend to. */
  private static INDArray hidePadding(INDArray causal, int example, INDArray mask) {
    int steps = causal.rows();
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
    Matrix of(Matrix projections, int part) {
      return slot(projections, 3L * number + part);
    }

    Matrix result(Matrix results) {
      return slot(results, number);
    }

    Matrix square(Matrix scores) {
      return scores.block(firstScore, steps, 0, steps);
    }

    private Matrix slot(Matrix matrix, long index) {
      return matrix.block((long) example * steps, steps, index * size, size);
    }
  }
}
