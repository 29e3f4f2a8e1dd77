package org.dl4jdist.parallel.shard;

import org.nd4j.linalg.api.buffer.DataType;

/**
 * One named tensor of the whole model, the same on every rank whatever the strategy.
 *
 * <p>A model is a list of these in the order of DL4J's flat parameter view.
 *
 * @param name the key in the network's {@code paramTable()}, such as {@code 0_W}, or a SameDiff
 *     variable's name
 * @param bounds the logical shape, as a box at the origin
 * @param order how the elements lie in DL4J's flat view: {@code 'c'} for row-major, {@code 'f'} for
 *     column-major
 * @param type the element type
 * @param rule how a step changes it
 */
public record Parameter(String name, Box bounds, char order, DataType type, UpdateRule rule) {

  /** Checks the order. */
  public Parameter {
    if (order != 'c' && order != 'f') {
      throw new IllegalArgumentException(name + " has order '" + order + "', not 'c' or 'f'");
    }
  }

  /** A parameter of this logical shape. */
  public Parameter(String name, long[] shape, char order, DataType type, UpdateRule rule) {
    this(name, Box.whole(shape), order, type, rule);
  }

  /** The logical shape. */
  public long[] shape() {
    return bounds.sizes();
  }

  /** The number of elements. */
  public long length() {
    return bounds.length();
  }
}
