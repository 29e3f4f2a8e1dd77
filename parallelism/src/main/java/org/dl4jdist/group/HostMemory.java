package org.dl4jdist.group;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The arrays of ND4J's CPU backend, which collectives use where they lie. */
final class HostMemory implements ArrayMemory {
  @Override
  public Device device() {
    return Device.HOST;
  }

  @Override
  public long stream() {
    return 0;
  }

  @Override
  public Loan lend(INDArray array) {
    Buffer buffer = ArrayLayout.hostBuffer(array);
    return () -> buffer;
  }
}
