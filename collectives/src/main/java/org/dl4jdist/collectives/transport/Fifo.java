package org.dl4jdist.collectives.transport;

import org.dl4jdist.collectives.memory.Region;
import org.jspecify.annotations.Nullable;

/**
 * Where the parts of a one-way FIFO lie in memory. Java and GPU kernels follow the same layout, in
 * which every field is a 64-bit word that starts at zero and has one writer.
 *
 * <pre>
 * address + 0     head: how many slots the consumer has released
 *         + 128   the consumer sleeps and wants to be woken (shared memory, Java only)
 *         + 256   the producer sleeps and wants to be woken (shared memory, Java only)
 *         + 512   the slots, slotBytes + 128 apart; message n, from 0, uses slot n % slots
 *
 * slot    + 0     tail: n + 1 once message n is complete; stored last, with release order
 *         + 8     the payload's size in bytes
 *         + 16    the signature of the call that the message belongs to
 *         + 24    zero, or the address of a payload that the producer lends instead of copying
 *         + 32    the payload
 * </pre>
 *
 * <p>The producer may write message n when {@code n - head < slots}. The tail lives in the slot, so
 * a small message reaches its consumer in one cache line. A consumer never sees a lent payload:
 * only a network transport takes them. Between two Java ends on shared memory, that word instead
 * says where a large payload lies; see {@link Connection#payload}.
 *
 * @param address the first byte, aligned to a page
 * @param slots how many slots there are, a power of two
 * @param slotBytes the largest payload, a multiple of 128
 * @param devicePayloads zero, or GPU memory that holds the payloads, {@code slotBytes} apart
 * @param memory the host memory at {@code address}, or null for an address on a GPU
 */
public record Fifo(
    long address, int slots, int slotBytes, long devicePayloads, @Nullable Region memory) {
  /** The offset of the payload's size in a slot. */
  public static final int SIZE = 8;

  /** The offset of the signature in a slot. */
  public static final int SIGNATURE = 16;

  /** The offset of a lent payload's address in a slot. */
  public static final int LENT = 24;

  /** The offset of the payload in a slot. */
  public static final int HEADER_BYTES = 32;

  /** Two cache lines, because processors fetch them in pairs. */
  public static final int SPACING = 128;

  /** The offset of the first slot. */
  public static final int FIRST_SLOT = 4 * SPACING;

  /** Lays a FIFO out in {@code memory}, payloads included. */
  public static Fifo in(Region memory, FifoShape shape) {
    return new Fifo(memory.address(), shape.slots(), shape.slotBytes(), 0, memory);
  }

  /** Returns the length of the memory at {@link #address}, in whole pages. */
  public long bytes() {
    return new FifoShape(slots, slotBytes).bytes();
  }

  /** Returns the address of the head. */
  public long head() {
    return address;
  }

  /** Returns the address of the word that a consumer sets before it sleeps. */
  public long consumerSleeps() {
    return address + SPACING;
  }

  /** Returns the address of the word that a producer sets before it sleeps. */
  public long producerSleeps() {
    return address + 2 * SPACING;
  }

  /** Returns the address of the slot, and so of the tail, of the given message. */
  public long slot(long message) {
    return address + FIRST_SLOT + (message & (slots - 1)) * (slotBytes + SPACING);
  }

  /** Returns the address of the given message's payload. */
  public long payload(long message) {
    return devicePayloads == 0
        ? slot(message) + HEADER_BYTES
        : devicePayloads + (message & (slots - 1)) * slotBytes;
  }
}
