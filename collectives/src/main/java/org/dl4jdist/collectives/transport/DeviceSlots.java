package org.dl4jdist.collectives.transport;

import java.util.Optional;

/**
 * Supplies GPU memory for a FIFO's payloads, so that a network card reads and writes it directly.
 * Whether a transport took it shows in {@link Fifo#devicePayloads}. The supplier frees the memory,
 * after the connection is closed.
 */
@FunctionalInterface
public interface DeviceSlots {
  /**
   * Returns {@code bytes} bytes of GPU memory, or nothing if the card is too far from the GPU.
   *
   * @param card the card's name, such as {@code mlx5_0}
   */
  Optional<Block> allocate(String card, long bytes);

  /**
   * GPU memory that a card may register.
   *
   * @param address its address on the device
   * @param dmaBuf a dma-buf file descriptor that starts at that address, or -1 to use peermem
   */
  record Block(long address, int dmaBuf) {}
}
