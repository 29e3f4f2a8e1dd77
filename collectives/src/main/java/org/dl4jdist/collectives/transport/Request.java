package org.dl4jdist.collectives.transport;

import java.util.List;
import java.util.Optional;

/**
 * What one end asks of a connection.
 *
 * @param lane which of the connections between the two ranks this is
 * @param shape the FIFO's dimensions
 * @param preferred transports to try before the rank's own, such as one between GPUs
 * @param deviceSlots GPU memory for the payloads, for a network card that can reach it
 */
public record Request(
    Lane lane, FifoShape shape, List<Transport> preferred, Optional<DeviceSlots> deviceSlots) {

  /** Asks for a FIFO in host memory, over the rank's own transports. */
  public static Request onHost(Lane lane, FifoShape shape) {
    return new Request(lane, shape, List.of(), Optional.empty());
  }
}
