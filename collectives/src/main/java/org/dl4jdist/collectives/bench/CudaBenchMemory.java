package org.dl4jdist.collectives.bench;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;

/** Memory on one GPU. */
public final class CudaBenchMemory implements BenchMemory {
  /** Gives each rank the GPU of its local rank. Ranks share GPUs if there are too few. */
  public static final class ByLocalRank implements BenchMemory.Provider {
    @Override
    public String name() {
      return "cuda";
    }

    @Override
    public BenchMemory open(Communicator world) {
      return new CudaBenchMemory(Cuda.forLocalRank(world.localRank()));
    }
  }

  private final Gpu gpu;
  private final Stream stream;
  private final List<DeviceMemory> allocations = new ArrayList<>();
  private Buffer staging = Buffer.allocate(0, ElementType.UINT8);

  CudaBenchMemory(Gpu gpu) {
    this.gpu = gpu;
    // Ranks that share a GPU share its default stream too, where they would wait for each other.
    stream = Stream.create(gpu);
  }

  @Override
  public Buffer allocate(long bytes) {
    DeviceMemory memory = DeviceMemory.allocate(gpu, bytes);
    allocations.add(memory);
    return memory.buffer(ElementType.UINT8);
  }

  @Override
  public void write(Buffer to, byte[] from) {
    Buffer host = stage(to);
    host.view().put(from, 0, (int) to.bytes());
    stream.copyAndWait(to, host);
  }

  @Override
  public void read(Buffer from, byte[] to) {
    Buffer host = stage(from);
    stream.copyAndWait(host, from);
    host.view().get(to, 0, (int) from.bytes());
    Reference.reachabilityFence(host);
  }

  private Buffer stage(Buffer device) {
    if (staging.bytes() < device.bytes()) {
      staging = Buffer.allocate(device.bytes(), ElementType.UINT8);
    }
    return staging.slice(0, device.bytes());
  }

  @Override
  public void close() {
    stream.close();
    allocations.forEach(DeviceMemory::close);
  }
}
