package org.dl4jdist.parallel.optimizer;

import java.nio.ByteBuffer;
import java.util.List;

/**
 * A few thousand elements of a gradient, its values and its state, copied into Java arrays.
 *
 * <p>The JIT compiler turns short loops over arrays into vector instructions, and does not for
 * direct buffers. A tile stays in the first-level cache, so any number of such loops costs one pass
 * over memory. Each operation works on the first {@code count} elements and rewrites the gradient
 * row, which becomes the step to subtract.
 */
interface Tile {
  int SIZE = 1024;

  int GRADIENT = 0;
  int VALUES = 1;

  /** The row of the first slot of state. */
  int STATE = 2;

  int ROWS = 4;

  /** Sets the memory behind each row. */
  void attach(List<ByteBuffer> windows);

  void load(int row, int position, int count);

  void store(int row, int position, int count);

  /** The nearest value of the element type. */
  double round(double value);

  void scale(int count, double factor);

  void clamp(int count, double limit);

  /** Adds a multiple of the values: L2 before the updater, weight decay after it. */
  void addValues(int count, double weight);

  /** Adds a multiple of the values' signs: L1. */
  void addSigns(int count, double weight);

  void nesterovs(int count, double rate, double momentum);

  /** Divides by the root of a running sum of squares: RmsProp, and AdaGrad with no decay. */
  void rootMeanSquare(int count, double rate, double decay, double weight, double epsilon);

  /** Adam, with the bias correction already in {@code rate}. */
  void adam(int count, double rate, double beta1, double beta2, double epsilon);

  /** Subtracts the step from the values. */
  void subtract(int count);
}
