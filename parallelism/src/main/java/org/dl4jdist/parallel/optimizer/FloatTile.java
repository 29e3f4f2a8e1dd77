package org.dl4jdist.parallel.optimizer;

import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.List;

/** The loops of a {@link Tile} over {@code float[]}. */
final class FloatTile implements Tile {
  private final float[][] rows = new float[ROWS][SIZE];
  private final float[] step = rows[GRADIENT];
  private final float[] values = rows[VALUES];
  private final float[] first = rows[STATE];
  private final float[] second = rows[STATE + 1];
  private List<FloatBuffer> memory = List.of();

  @Override
  public void attach(List<ByteBuffer> windows) {
    memory = windows.stream().map(ByteBuffer::asFloatBuffer).toList();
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
    return (float) value;
  }

  @Override
  public void scale(int count, double factor) {
    float f = (float) factor;
    for (int i = 0; i < count; i++) {
      step[i] *= f;
    }
  }

  @Override
  public void clamp(int count, double limit) {
    float l = (float) limit;
    for (int i = 0; i < count; i++) {
      step[i] = Math.max(-l, Math.min(l, step[i]));
    }
  }

  @Override
  public void addValues(int count, double weight) {
    float w = (float) weight;
    for (int i = 0; i < count; i++) {
      step[i] += w * values[i];
    }
  }

  @Override
  public void addSigns(int count, double weight) {
    float w = (float) weight;
    for (int i = 0; i < count; i++) {
      step[i] += w * Math.signum(values[i]);
    }
  }

  @Override
  public void nesterovs(int count, double rate, double momentum) {
    float r = (float) rate;
    float m = (float) momentum;
    for (int i = 0; i < count; i++) {
      float carried = m * first[i];
      float velocity = carried - r * step[i];
      first[i] = velocity;
      step[i] = carried - (1 + m) * velocity;
    }
  }

  @Override
  public void rootMeanSquare(int count, double rate, double decay, double weight, double epsilon) {
    float r = (float) rate;
    float d = (float) decay;
    float w = (float) weight;
    float e = (float) epsilon;
    for (int i = 0; i < count; i++) {
      first[i] = d * first[i] + step[i] * step[i] * w;
    }
    for (int i = 0; i < count; i++) {
      step[i] = r * step[i] / ((float) Math.sqrt(first[i]) + e);
    }
  }

  @Override
  public void adam(int count, double rate, double beta1, double beta2, double epsilon) {
    float r = (float) rate;
    float b1 = (float) beta1;
    float b2 = (float) beta2;
    float e = (float) epsilon;
    for (int i = 0; i < count; i++) {
      first[i] = b1 * first[i] + step[i] * (1 - b1);
    }
    for (int i = 0; i < count; i++) {
      second[i] = b2 * second[i] + step[i] * step[i] * (1 - b2);
    }
    for (int i = 0; i < count; i++) {
      step[i] = first[i] * r / ((float) Math.sqrt(second[i]) + e);
    }
  }

  @Override
  public void subtract(int count) {
    for (int i = 0; i < count; i++) {
      values[i] -= step[i];
    }
  }
}
