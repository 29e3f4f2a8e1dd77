package org.dl4jdist.collectives.transport;

import java.util.Optional;

/**
 * The GPU at one end of a connection, as a network transport sees it. It supplies memory for the
 * FIFO's payloads, so that a card reads and writes it directly. Whether a transport took that shows
 * in {@link Fifo#devicePayloads}.
 */
public interface DeviceSlots {
  /** Returns the port to use, such as {@code mlx5_0:1}, if the topology is known. */
  Optional<String> nearestPort();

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
   * @param release frees both; the transport runs it when the card has let go
   */
  record Block(long address, int dmaBuf, Runnable release) {}
}
