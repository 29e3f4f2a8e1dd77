package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayList;
import java.util.List;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.dl4jdist.collectives.conformance.GpuArena;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.engine.Ranks;

/** What one rank of a test has on its GPU. */
final class OnGpu implements AutoCloseable {
  final Gpu gpu;
  final Stream stream;
  private final List<DeviceMemory> allocations = new ArrayList<>();

  /** Takes the GPU with the rank's number. */
  OnGpu(Communicator world) {
    this(Cuda.gpu(Device.cuda(world.rank())));
  }

  OnGpu(Gpu gpu) {
    this.gpu = gpu;
    stream = Stream.create(gpu);
  }

  /** Returns ranks whose blocks are small, and whose FIFOs go round many times in a small call. */
  static Ranks ranks(int size) {
    return Ranks.of(size).with("NCCL_NTHREADS", 64).with("NCCL_BUFFSIZE", 16 << 10);
  }

  static void check(Communicator world, Gpu gpu, List<Case> cases) {
    try (GpuArena arena = new GpuArena(gpu, 4 << 20)) {
      Conformance.check(world, arena, cases);
    }
  }

  /** Runs the cases, each rank on the GPU with its number. */
  static void check(Ranks ranks, List<Case> cases) {
    ranks.run(world -> check(world, Cuda.gpu(Device.cuda(world.rank())), cases));
  }

  Buffer copyOf(Buffer host) {
    DeviceMemory memory = DeviceMemory.allocate(gpu, host.bytes());
    allocations.add(memory);
    Buffer buffer = memory.buffer(host.type());
    stream.copyAndWait(buffer, host);
    return buffer;
  }

  /** Returns {@code count} ints that count up from {@code first}. */
  Buffer ints(int count, int first) {
    return copyOf(Ranks.ints(count, first));
  }

  Buffer download(Buffer device) {
    Buffer host = Buffer.allocate(device.count(), device.type());
    stream.copyAndWait(host, device);
    return host;
  }

  int[] read(Buffer ints) {
    return Ranks.read(download(ints));
  }

  @Override
  public void close() {
    stream.close();
    allocations.forEach(DeviceMemory::close);
  }
}
