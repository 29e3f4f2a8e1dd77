package org.dl4jdist.collectives.transport.shm;

import java.nio.file.Path;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.transport.TransportContract;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, architectures = "amd64")
class ShmTransportTest extends TransportContract {
  @Override
  protected Transport open(Control control) {
    return new ShmTransport(Linux.load(true).orElseThrow(), Path.of("/dev/shm"), rank -> true);
  }

  @Override
  protected boolean borrows() {
    return false;
  }
}
