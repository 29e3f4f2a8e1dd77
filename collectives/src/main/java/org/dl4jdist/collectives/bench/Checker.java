package org.dl4jdist.collectives.bench;

import java.util.Arrays;
import java.util.List;
import java.util.function.LongUnaryOperator;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Values;

/**
 * Fills inputs and counts wrong outputs. The data repeats, so that gigabytes are checked at the
 * speed of memory; its period is a prime, so that a misplaced slice still shows.
 */
final class Checker {
  private static final int PERIOD = 1021;
  private static final int PERIODS_IN_BLOCK = 256;

  private final Shape shape;
  private final int rank;
  private final BenchMemory memory;
  private final Values values;
  private final int width;

  Checker(Shape shape, int rank, BenchMemory memory, long seed) {
    this.shape = shape;
    this.rank = rank;
    this.memory = memory;
    width = shape.type().bytes();
    values =
        new Values(
            new Case(shape.operation(), shape.type(), shape.reduction(), 0, false, false, seed),
            shape.ranks());
  }

  /** Spoils the output, so that an earlier result cannot pass, and then writes the input. */
  void prepare(List<Call> calls) {
    fill(calls.get(calls.size() - 1).output(), index -> -1);
    fill(calls.get(0).input(), index -> values.input(rank, index));
  }

  long countWrong(List<Call> calls, long count) {
    Call call = calls.get(calls.size() - 1);
    if (!call.writesOutput(rank)) {
      return 0;
    }
    Operation operation = shape.operation();
    long offset = operation.partsInput() ? rank * count : 0;
    long wrong = 0;
    for (int part = 0; part < (operation.partsOutput() ? shape.ranks() : 1); part++) {
      int source =
          operation.partsOutput()
              ? part
              : operation.hasRoot() ? shape.root() : shape.previous(rank);
      LongUnaryOperator expected =
          operation.reduces() ? values::reduced : index -> values.input(source, index);
      wrong += compare(call.output().slice(part * count, count), block(expected, offset, count));
    }
    return wrong;
  }

  private void fill(Buffer buffer, LongUnaryOperator bits) {
    byte[] block = block(bits, 0, buffer.count());
    int step = block.length / width;
    for (long at = 0; at < buffer.count(); at += step) {
      memory.write(buffer.slice(at, Math.min(step, buffer.count() - at)), block);
    }
  }

  private long compare(Buffer buffer, byte[] expected) {
    byte[] actual = new byte[expected.length];
    int step = expected.length / width;
    long wrong = 0;
    for (long at = 0; at < buffer.count(); at += step) {
      Buffer piece = buffer.slice(at, Math.min(step, buffer.count() - at));
      memory.read(piece, actual);
      int end = (int) piece.bytes();
      if (!Arrays.equals(actual, 0, end, expected, 0, end)) {
        for (int i = 0; i < end; i += width) {
          wrong += Arrays.equals(actual, i, i + width, expected, i, i + width) ? 0 : 1;
        }
      }
    }
    return wrong;
  }

  /** Returns the elements from {@code offset} on: {@code count}, or else whole periods. */
  private byte[] block(LongUnaryOperator bits, long offset, long count) {
    byte[] block = new byte[(int) Math.min(count, PERIOD * PERIODS_IN_BLOCK) * width];
    int period = (int) Math.min(count, PERIOD) * width;
    for (int at = 0; at < period; at += width) {
      long element = bits.applyAsLong((offset + at / width) % PERIOD);
      for (int i = 0; i < width; i++) {
        block[at + i] = (byte) (element >>> (i * Byte.SIZE));
      }
    }
    for (int at = period; at < block.length; at += period) {
      System.arraycopy(block, 0, block, at, Math.min(period, block.length - at));
    }
    return block;
  }
}
