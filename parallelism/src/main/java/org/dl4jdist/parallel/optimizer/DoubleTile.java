package org.dl4jdist.parallel.optimizer;

import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.util.List;

/** The loops of a {@link Tile} over {@code double[]}. */
final class DoubleTile implements Tile {
  private final double[][] rows = new double[ROWS][SIZE];
  private final double[] step = rows[GRADIENT];
  private final double[] values = rows[VALUES];
  private final double[] first = rows[STATE];
  private final double[] second = rows[STATE + 1];
  private List<DoubleBuffer> memory = List.of();

  @Override
  public void attach(List<ByteBuffer> windows) {
    memory = windows.stream().map(ByteBuffer::asDoubleBuffer).toList();
  }

  @Override
  public void load(int row, int position, int count) {
    memory.get(row).get(position, rows[row], 0, count);
  }

  @Override
  public void store(int row, int position, int count) {
    memory.get(row).put(position, rows[row], 0, count);
  }

  @Override
  public double round(double value) {
    return value;
  }

  @Override
  public void scale(int count, double factor) {
    for (int i = 0; i < count; i++) {
      step[i] *= factor;
    }
  }

  @Override
  public void clamp(int count, double limit) {
    for (int i = 0; i < count; i++) {
      step[i] = Math.max(-limit, Math.min(limit, step[i]));
    }
  }

  @Override
  public void addValues(int count, double weight) {
    for (int i = 0; i < count; i++) {
      step[i] += weight * values[i];
    }
  }

  @Override
  public void addSigns(int count, double weight) {
    for (int i = 0; i < count; i++) {
      step[i] += weight * Math.signum(values[i]);
    }
  }

  @Override
  public void nesterovs(int count, double rate, double momentum) {
    for (int i = 0; i < count; i++) {
      double carried = momentum * first[i];
      double velocity = carried - rate * step[i];
      first[i] = velocity;
      step[i] = carried - (1 + momentum) * velocity;
    }
  }

  @Override
  public void rootMeanSquare(int count, double rate, double decay, double weight, double epsilon) {
    for (int i = 0; i < count; i++) {
      first[i] = decay * first[i] + step[i] * step[i] * weight;
    }
    for (int i = 0; i < count; i++) {
      step[i] = rate * step[i] / (Math.sqrt(first[i]) + epsilon);
    }
  }

  @Override
  public void adam(int count, double rate, double beta1, double beta2, double epsilon) {
    for (int i = 0; i < count; i++) {
      first[i] = beta1 * first[i] + step[i] * (1 - beta1);
    }
    for (int i = 0; i < count; i++) {
      second[i] = beta2 * second[i] + step[i] * step[i] * (1 - beta2);
    }
    for (int i = 0; i < count; i++) {
      step[i] = first[i] * rate / (Math.sqrt(second[i]) + epsilon);
    }
  }

  @Override
  public void subtract(int count) {
    for (int i = 0; i < count; i++) {
      values[i] -= step[i];
    }
  }
}
