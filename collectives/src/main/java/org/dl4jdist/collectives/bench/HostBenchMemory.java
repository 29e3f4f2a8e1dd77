package org.dl4jdist.collectives.bench;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;

/** Ordinary memory. The collector frees it, so one instance serves any number of ranks. */
public final class HostBenchMemory implements BenchMemory, BenchMemory.Provider {
  @Override
  public String name() {
    return "host";
  }

  @Override
  public BenchMemory open(Communicator world) {
    return this;
  }

  @Override
  public Buffer allocate(long bytes) {
    return Buffer.allocate(bytes, ElementType.UINT8);
  }

  @Override
  public void write(Buffer to, byte[] from) {
    to.view().put(from, 0, (int) to.bytes());
  }

  @Override
  public void read(Buffer from, byte[] to) {
    from.view().get(to, 0, (int) from.bytes());
  }

  @Override
  public void close() {}
}
