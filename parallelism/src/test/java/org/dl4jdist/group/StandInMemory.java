package org.dl4jdist.group;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.settings.Settings;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Stands for ND4J's CUDA backend: arrays are computed on the CPU, but collectives see them only in
 * the stand-in driver's device memory. They get there by a copy on this bridge's stream that nobody
 * waits for, so a call that is not ordered after that stream reduces rubbish.
 */
public final class StandInMemory implements ArrayMemory, AutoCloseable {
  /**
   * Never reused, so that no loan can pass by what an earlier one left. Untouched pages are free.
   */
  private static final long CAPACITY = 1 << 30;

  private static final int ALIGNMENT = 256;

  private final DeviceMemory memory;
  private final Stream stream;
  private final AtomicLong used = new AtomicLong();

  private StandInMemory(int localRank) {
    memory = DeviceMemory.allocate(Cuda.forLocalRank(localRank), CAPACITY);
    stream = Stream.create(memory.gpu());
  }

  /** Runs ranks as threads, each with a GPU of its own. Call it under {@code OnStandIn}. */
  public static <T> List<T> call(int ranks, LocalRanks.RankFunction<T> function) {
    List<Settings> settings =
        Settings.builder()
            .set("NCCL_NTHREADS", 64)
            .set("NCCL_BUFFSIZE", 16 << 10)
            .build()
            .forThreads(ranks);
    return ThreadRanks.call(
        settings,
        Duration.ofMinutes(5),
        world -> {
          try (StandInMemory memory = new StandInMemory(world.localRank())) {
            return function.apply(ProcessGroup.of(world, settings.get(world.rank()), memory));
          }
        });
  }

  @Override
  public Device device() {
    return memory.gpu().device();
  }

  @Override
  public long stream() {
    return stream.handle();
  }

  @Override
  public Loan lend(INDArray array) {
    Buffer host = ArrayLayout.hostBuffer(array);
    long offset = used.getAndAdd((host.bytes() + ALIGNMENT - 1) & -ALIGNMENT);
    long address = memory.buffer(ElementType.UINT8).slice(offset, host.bytes()).address();
    // The array must outlive the copy that is only queued here.
    Buffer device = Buffer.at(address, host.count(), host.type(), device(), array);
    stream.copy(device.address(), host.address(), host.bytes());
    return new Loan() {
      @Override
      public Buffer buffer() {
        return device;
      }

      @Override
      public void written() {
        stream.copyAndWait(host, device);
      }
    };
  }

  @Override
  public void close() {
    stream.close();
    memory.close();
  }
}
