package org.dl4jdist.collectives.conformance;

import java.util.Arrays;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;

/**
 * Runs cases on one rank. Input and output lie between guards in one image, and the whole image is
 * compared afterwards, so a changed input or a stray write fails as a wrong result does.
 */
public final class Conformance {
  private static final byte UNTOUCHED = (byte) 0xA5;

  /** Elements around each array. The number is odd, so arrays are aligned only to their type. */
  private static final int GUARD = 33;

  private Conformance() {}

  /**
   * Runs the cases in order. Every rank calls this with the same list.
   *
   * @throws AssertionError naming the first case, and the first element in it, that came out wrong
   */
  public static void check(Communicator communicator, Arena arena, List<Case> cases) {
    for (Case next : cases) {
      run(communicator, arena, next);
    }
  }

  /**
   * As {@link #check}, but passes over the cases that the backend refuses; returns how many ran.
   */
  public static int checkSupported(Communicator communicator, Arena arena, List<Case> cases) {
    int ran = cases.size();
    for (Case next : cases) {
      try {
        run(communicator, arena, next);
      } catch (UnsupportedOperationException refused) {
        ran--;
      }
    }
    return ran;
  }

  /** Runs and checks one case, and returns this rank's output as bytes. */
  public static byte[] run(Communicator communicator, Arena arena, Case of) {
    Expectation expectation = new Expectation(of, communicator.rank(), communicator.size());
    ElementType type = of.type();
    int inputs = (int) expectation.inputCount();
    int outputs = (int) expectation.outputCount();
    // Half of the cases are aligned for the widest loads, and half are not.
    int guard = (of.seed() & 2) == 0 ? GUARD : GUARD - 1;
    boolean inPlace = expectation.isInPlace();
    int inputAt = guard + (inPlace ? (int) expectation.inputOffset() : 0);
    int outputAt = guard + (inPlace ? (int) expectation.outputOffset() : (inputs / 32 + 2) * 32);

    byte[] image =
        new byte[(Math.max(inputAt + inputs, outputAt + outputs) + guard) * type.bytes()];
    Arrays.fill(image, UNTOUCHED);
    for (int i = 0; i < inputs; i++) {
      put(image, inputAt + i, type, expectation.input(i));
    }
    Buffer bytes = arena.upload(image);
    Buffer memory =
        Buffer.at(bytes.address(), image.length / type.bytes(), type, bytes.device(), bytes);
    submit(
        communicator,
        of,
        expectation.calls(memory.slice(outputAt, outputs), memory.slice(inputAt, inputs)));
    byte[] actual = arena.download(bytes);

    if (expectation.hasOutput()) {
      long[] output = expectation.output();
      for (int i = 0; i < outputs; i++) {
        put(image, outputAt + i, type, output[i]);
      }
    }
    int wrong = Arrays.mismatch(image, actual);
    if (wrong >= 0) {
      int element = wrong / type.bytes();
      throw new AssertionError(
          String.format(
              "Rank %d of %d, %s: element %d of %d, counted from the output's start, has bits %x"
                  + " but must have %x",
              communicator.rank(),
              communicator.size(),
              of,
              element - outputAt,
              outputs,
              get(actual, element, type),
              get(image, element, type)));
    }
    return expectation.hasOutput()
        ? Arrays.copyOfRange(actual, outputAt * type.bytes(), (outputAt + outputs) * type.bytes())
        : new byte[0];
  }

  private static void submit(Communicator communicator, Case of, List<Call> calls) {
    if (calls.size() > 1) {
      communicator.submitAll(calls).await();
    } else if ((of.seed() & 1) == 0) {
      communicator.run(calls.get(0));
    } else {
      communicator.submit(calls.get(0)).await();
    }
  }

  private static void put(byte[] image, int index, ElementType type, long bits) {
    for (int i = 0; i < type.bytes(); i++) {
      image[index * type.bytes() + i] = (byte) (bits >>> (i * Byte.SIZE));
    }
  }

  private static long get(byte[] image, int index, ElementType type) {
    long bits = 0;
    for (int i = 0; i < type.bytes(); i++) {
      bits |= (image[index * type.bytes() + i] & 0xFFL) << (i * Byte.SIZE);
    }
    return bits;
  }
}
