package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.memory.Memory;

/** Reduces booleans and integers of one or two bytes, widened to int. */
final class NarrowIntTile extends IntTile {
  private final ElementType type;
  private final int mask;
  private final byte[] bytes = new byte[CAPACITY];
  private final short[] shorts = new short[CAPACITY];

  NarrowIntTile(ElementType type) {
    super(type);
    this.type = type;
    mask = type.isUnsigned() ? (1 << (Byte.SIZE * type.bytes())) - 1 : -1;
  }

  @Override
  void combine(ReduceOp reduction, long address, int count) {
    boolean or = type == ElementType.BOOL && reduction == ReduceOp.SUM;
    super.combine(or ? ReduceOp.BOR : reduction, address, count);
  }

  @Override
  void divide(int divisor, int count) {
    // The sum wraps at the narrow width first, as it does when it arrives in several steps.
    int spare = Integer.SIZE - Byte.SIZE * type.bytes();
    for (int i = 0; i < count; i++) {
      left[i] = ((left[i] << spare) >> spare) & mask;
    }
    super.divide(divisor, count);
  }

  @Override
  void read(long address, int[] into, int count) {
    if (type.bytes() == 1) {
      Memory.read(address, bytes, count);
      for (int i = 0; i < count; i++) {
        into[i] = bytes[i] & mask;
      }
    } else {
      Memory.read(address, shorts, count);
      for (int i = 0; i < count; i++) {
        into[i] = shorts[i] & mask;
      }
    }
  }

  @Override
  void write(long address, int[] from, int count) {
    if (type.bytes() == 1) {
      for (int i = 0; i < count; i++) {
        bytes[i] = (byte) from[i];
      }
      Memory.write(address, bytes, count);
    } else {
      for (int i = 0; i < count; i++) {
        shorts[i] = (short) from[i];
      }
      Memory.write(address, shorts, count);
    }
  }
}
