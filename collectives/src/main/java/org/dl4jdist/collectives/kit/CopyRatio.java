package org.dl4jdist.collectives.kit;

import java.time.Duration;
import java.util.Collections;
import java.util.Locale;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.settings.Settings;

/**
 * The rate at which an all-reduce of two ranks on one GPU reads and writes memory, beside that of
 * the driver's own copy. It measures the kernel with no link in the way.
 *
 * @param copy gigabytes a second, read plus written; likewise {@code allReduce}
 */
record CopyRatio(long bytes, int channels, double copy, double allReduce) {
  private static final int REPEATS = 10;

  /**
   * Each rank of a ring of two copies one half, reduces the other into two places, and copies the
   * first half back: it reads twice the array's size, and writes as much.
   */
  private static final int ALL_REDUCE_TRAFFIC = 2 * 4;

  private static final int COPY_TRAFFIC = 2;

  static CopyRatio measure(Gpu gpu, long bytes, int channels, Settings base, Duration limit) {
    Settings settings =
        base.toBuilder()
            .set("NCCL_ALGO", "Ring")
            .set("NCCL_PROTO", "Simple")
            .set("NCCL_MIN_NCHANNELS", channels)
            .set("NCCL_MAX_NCHANNELS", channels)
            .build();
    double allReduceNanos =
        Collections.max(
            ThreadRanks.<Double>call(
                settings.forThreads(2), limit, world -> timeAllReduce(world, gpu, bytes)));
    return new CopyRatio(
        bytes,
        channels,
        COPY_TRAFFIC * bytes / timeCopy(gpu, bytes),
        ALL_REDUCE_TRAFFIC * bytes / allReduceNanos);
  }

  private static double timeAllReduce(Communicator world, Gpu gpu, long bytes) {
    try (DeviceMemory input = DeviceMemory.allocate(gpu, bytes);
        DeviceMemory output = DeviceMemory.allocate(gpu, bytes);
        Stream stream = Stream.create(gpu)) {
      stream.clear(input.address(), bytes);
      Buffer floats = input.buffer(ElementType.FLOAT32);
      Call call =
          Call.allReduce(output.buffer(ElementType.FLOAT32), floats, ReduceOp.SUM)
              .onStream(stream.handle());
      return time(() -> world.submitAll(Collections.nCopies(REPEATS, call)).await());
    }
  }

  private static double timeCopy(Gpu gpu, long bytes) {
    try (DeviceMemory from = DeviceMemory.allocate(gpu, bytes);
        DeviceMemory to = DeviceMemory.allocate(gpu, bytes);
        Stream stream = Stream.create(gpu)) {
      return time(
          () -> {
            for (int i = 0; i < REPEATS; i++) {
              stream.copy(to.address(), from.address(), bytes);
            }
            stream.synchronize();
          });
    }
  }

  /** Returns the nanoseconds for one of a batch's repeats, after a batch to warm up. */
  private static double time(Runnable batch) {
    batch.run();
    long start = System.nanoTime();
    batch.run();
    return (double) (System.nanoTime() - start) / REPEATS;
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%d MiB, %d channels: all-reduce %.1f GB/s, device copy %.1f GB/s, ratio %.2f",
        bytes >> 20,
        channels,
        allReduce,
        copy,
        allReduce / copy);
  }
}
