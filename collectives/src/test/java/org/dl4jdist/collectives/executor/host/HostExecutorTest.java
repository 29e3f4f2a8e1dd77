package org.dl4jdist.collectives.executor.host;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.algorithm.Place;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.executor.Task;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Connector;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.RankPair;
import org.dl4jdist.collectives.transport.Request;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.transport.shm.ShmTransport;
import org.dl4jdist.collectives.transport.tcp.TcpTransport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HostExecutorTest {
  private static final FifoShape SHAPE = new FifoShape(4, 8 << 10);
  private static final int SLICES = 1024;
  private static final int MAX_CALLS = 20;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void oneThreadRunsBothRanksWithoutAllocatingForEachSlice(boolean sharedMemory) {
    List<Transport> transports = new ArrayList<>();
    Linux.load(sharedMemory)
        .ifPresent(
            linux -> transports.add(new ShmTransport(linux, Path.of("/dev/shm"), r -> true)));
    transports.add(new TcpTransport());
    try (RankPair pair = new RankPair(Settings.defaults(), control -> transports);
        Side zero = new Side(0, pair.rank(0).connector());
        Side one = new Side(1, pair.rank(1).connector())) {
      Task[] connecting = {zero.allReduce(), one.allReduce()};
      pair.until(() -> advance(zero, one, connecting));

      // The JIT loads classes and constants on the running thread, at moments of its choosing. What
      // the executor allocates for each slice would show in every call.
      long least = Long.MAX_VALUE;
      for (int call = 2; call <= MAX_CALLS && least >= 8 * SLICES; call++) {
        least = Math.min(least, allocatedByAllReduce(zero, one));
        assertThat(zero.data.view().getFloat()).isEqualTo(1 << call);
      }
      assertThat(least).isLessThan(8 * SLICES);
    }
  }

  private static long allocatedByAllReduce(Side zero, Side one) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Task[] tasks = {zero.allReduce(), one.allReduce()};
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(2);
    long before = threads.getCurrentThreadAllocatedBytes();
    boolean done = false;
    while (!done && System.nanoTime() - deadline < 0) {
      done = advance(zero, one, tasks);
    }
    long allocated = threads.getCurrentThreadAllocatedBytes() - before;
    assertThat(done).isTrue();
    return allocated;
  }

  private static boolean advance(Side zero, Side one, Task[] tasks) {
    boolean zeroIsDone = zero.advance(tasks[0]);
    return one.advance(tasks[1]) && zeroIsDone;
  }

  private static final class Side implements Group, AutoCloseable {
    final Buffer data = Buffer.allocate(SLICES * (SHAPE.slotBytes() / 4L), ElementType.FLOAT32);
    private final int rank;
    private final Connector connector;
    private final HostExecutor executor;
    private final Call call = Call.allReduce(data, data, ReduceOp.SUM);
    private final Schedule schedule;

    Side(int rank, Connector connector) {
      this.rank = rank;
      this.connector = connector;
      executor = new HostExecutor(this, SHAPE);
      Place place = Place.onHost("node", Settings.defaults());
      schedule =
          new Planner(List.of(place, place), rank, Settings.defaults()).plan(call).schedule();
      data.view().putFloat(1);
    }

    Task allReduce() {
      return executor.collective(call, schedule, 1);
    }

    /** Moves this rank as far as it can go, and returns whether its task is done. */
    boolean advance(Task task) {
      boolean moved = true;
      while (moved) {
        moved = connector.catchUp() || (!task.isDone() && task.advance());
      }
      return task.isDone();
    }

    @Override
    public int rank() {
      return rank;
    }

    @Override
    public int size() {
      return 2;
    }

    @Override
    public int worldRank(int member) {
      return member;
    }

    @Override
    public Lane lane(Lane.Use use, int channel) {
      return new Lane(0, use, channel);
    }

    @Override
    public CompletableFuture<Connection> connect(int peer, boolean sending, Request request) {
      return connector.connect(peer, sending, request);
    }

    @Override
    public void await(CompletableFuture<?> future) {
      throw new AssertionError("The host executor must not block");
    }

    @Override
    public void disagreed(int peer) {
      throw new AssertionError("The ranks agree");
    }

    @Override
    public void close() {
      executor.close();
    }
  }
}
