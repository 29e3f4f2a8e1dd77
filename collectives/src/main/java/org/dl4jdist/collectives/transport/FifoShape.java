package org.dl4jdist.collectives.transport;

import org.dl4jdist.collectives.memory.Region;

/**
 * The dimensions of a {@link Fifo}, on which both ends of a connection agree.
 *
 * @param slots how many slots there are: a power of two, at most 1,024
 * @param slotBytes the largest payload: a multiple of 128, at most 256 MiB
 */
public record FifoShape(int slots, int slotBytes) {
  private static final int MAX_SLOTS = 1024;

  /** The largest slot. */
  public static final int MAX_SLOT_BYTES = 256 << 20;

  /** Checks the limits. */
  public FifoShape {
    if (Integer.bitCount(slots) != 1 || slots < 0 || slots > MAX_SLOTS) {
      throw new IllegalArgumentException("slots must be a power of two up to 1024, not " + slots);
    }
    if (slotBytes <= 0 || slotBytes % Fifo.SPACING != 0 || slotBytes > MAX_SLOT_BYTES) {
      throw new IllegalArgumentException(
          "slotBytes must be a multiple of 128 up to 256 MiB, not " + slotBytes);
    }
  }

  /** Returns the memory that such a FIFO takes, in whole pages. */
  public long bytes() {
    return Region.wholePages(Fifo.FIRST_SLOT + (long) slots * (slotBytes + Fifo.SPACING));
  }
}
