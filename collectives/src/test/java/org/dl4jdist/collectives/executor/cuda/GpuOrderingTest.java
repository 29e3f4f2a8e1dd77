package org.dl4jdist.collectives.executor.cuda;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.ReduceOp.SUM;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.engine.Ranks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** When calls on a GPU run, what waits for them, and what they leave behind. */
@ExtendWith(OnStandIn.class)
class GpuOrderingTest {
  private static final int COUNT = 5000;

  @Test
  void aCallIsOneLaunchBetweenTwoStreamsAndBlocksNoHost() {
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world);
                  Stream producer = Stream.create(on.gpu)) {
                Buffer data = on.ints(COUNT, -7);
                Buffer input = on.ints(COUNT, 0);
                Buffer copy = on.ints(COUNT, -7);
                Call call = Call.allReduce(data, data, SUM).onStream(producer.handle());
                world.run(call);
                world.run(Call.barrier());
                int launches = StandIn.launches();
                world.run(Call.barrier());

                StandIn.hold(producer, true);
                producer.copy(data.address(), input.address(), data.bytes());
                Work work = world.submit(call);
                work.awaitOn(on.stream.handle());
                on.stream.copy(copy.address(), data.address(), data.bytes());
                assertThat(work.isDone()).isFalse();
                StandIn.hold(producer, false);

                assertThat(on.read(copy)).isEqualTo(multiples(2));
                world.run(Call.barrier());
                assertThat(StandIn.launches() - launches).isEqualTo(world.size());
              }
            });
  }

  @Test
  void queuedCallsCrossTheNetworkInOrderWhileNobodyWaitsForThem() {
    OnGpu.ranks(2)
        .withEach("NCCL_HOSTID", rank -> "node" + rank)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                Buffer data = on.ints(COUNT, 0);
                Work last = null;
                for (int i = 0; i < 10; i++) {
                  last = world.submit(Call.allReduce(data, data, SUM));
                }
                last.awaitOn(on.stream.handle());
                assertThat(on.read(data)).isEqualTo(multiples(1 << 10));
              }
            });
  }

  @Test
  void groupsRunInOppositeOrdersOnceConnected() {
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                List<Communicator> groups = List.of(world, world.split(0, 0));
                List<Buffer> data = List.of(on.ints(COUNT, 0), on.ints(COUNT, 0));
                List<Call> calls = data.stream().map(d -> Call.allReduce(d, d, SUM)).toList();
                groups.get(0).run(calls.get(0));
                groups.get(1).run(calls.get(1));
                int first = world.rank();
                Work work = groups.get(first).submit(calls.get(first));
                groups.get(1 - first).run(calls.get(1 - first));
                work.await();
                data.forEach(sums -> assertThat(on.read(sums)).isEqualTo(multiples(4)));
              }
            });
  }

  @Test
  void messagesOvertakeByTagAndKeepTheirOrderWithinOne() {
    int messages = 80;
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                Buffer data = on.ints(messages, world.rank() == 0 ? 0 : -messages);
                if (world.rank() == 0) {
                  List<Work> sends = new ArrayList<>();
                  for (int i = 0; i < messages; i++) {
                    sends.add(world.submit(Call.send(data.slice(i, 1), 1, i % 2)));
                  }
                  sends.forEach(Work::await);
                  assertThat(world.bytesSent()).isEqualTo(data.bytes());
                  return;
                }
                for (int tag = 1; tag >= 0; tag--) {
                  for (int i = tag; i < messages; i += 2) {
                    world
                        .submit(Call.receive(data.slice(i, 1), 0, tag))
                        .awaitOn(on.stream.handle());
                  }
                }
                assertThat(on.read(data)).isEqualTo(IntStream.range(0, messages).toArray());
              }
            });
  }

  @Test
  void aRingAllReduceCountsTheBytesThatItSends() {
    OnGpu.ranks(4)
        .with("NCCL_ALGO", "Ring")
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                Buffer data = on.ints(4096, 0);
                world.run(Call.allReduce(data, data, SUM));
                long before = world.bytesSent();
                world.run(Call.allReduce(data, data, SUM));
                assertThat(world.bytesSent() - before).isEqualTo(data.bytes() * 2 * 3 / 4);
              }
            });
  }

  @Test
  void closingAGroupDoesNotWaitForAKernelThatWaitsForTheCloser() {
    CountDownLatch launched = new CountDownLatch(1);
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                Buffer data = on.ints(COUNT, 0);
                Call call = Call.allReduce(data, data, SUM);
                world.run(call);
                Communicator alone = world.split(world.rank(), 0);
                OnGpu.check(alone, Cuda.gpu(Device.cuda(0)), Case.random(1, 3, 17));
                if (world.rank() == 0) {
                  Work spinning = world.submit(call);
                  launched.countDown();
                  spinning.await();
                } else {
                  assertThat(launched.await(1, MINUTES)).isTrue();
                  alone.close();
                  world.run(call);
                }
                assertThat(on.read(data)).isEqualTo(multiples(4));
              }
            });
  }

  @Test
  void aChainedCallIsRefusedWhileAnotherThreadConnectsTheGpus() {
    CountDownLatch chained = new CountDownLatch(1);
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                Buffer data = on.ints(COUNT, 0);
                Runnable sum = () -> world.run(Call.allReduce(data, data, SUM));
                if (world.rank() == 1) {
                  assertThat(chained.await(1, MINUTES)).isTrue();
                  world.run(Call.send(Ranks.ints(1, 0), 0, 0));
                  sum.run();
                  return;
                }
                FutureTask<Void> connecting = new FutureTask<>(sum, null);
                CompletableFuture<Void> refused =
                    world
                        .submit(Call.receive(Ranks.ints(1, 0), 1, 0))
                        .toFuture()
                        .thenRun(
                            () -> {
                              startAndAwaitTheEngine(connecting);
                              world.submit(Call.barrier());
                            });
                chained.countDown();
                assertThatThrownBy(() -> refused.get(1, MINUTES))
                    .hasMessageContaining("is connecting the group's GPUs");
                connecting.get(1, MINUTES);
                assertThat(on.read(data)).isEqualTo(multiples(2));
              }
            });
  }

  private static void startAndAwaitTheEngine(Runnable task) {
    Thread thread = new Thread(task);
    thread.start();
    long deadline = System.nanoTime() + MINUTES.toNanos(1);
    while (!String.valueOf(LockSupport.getBlocker(thread)).contains("engine.Progress@")) {
      assertThat(deadline - System.nanoTime()).isPositive();
      LockSupport.parkNanos(100_000);
    }
  }

  @Test
  void aJobGivesBackAllThatItTookFromTheDriver() {
    int before = StandIn.liveObjects();
    Ranks ranks = OnGpu.ranks(3).withEach("NCCL_HOSTID", rank -> "node" + rank / 2);
    OnGpu.check(ranks, Case.random(4, 40, 1025));
    OnGpu.check(ranks.with("NCCL_P2P_DISABLE", 1), Case.random(5, 10, 1025));
    assertThat(StandIn.liveObjects()).isEqualTo(before);
  }

  private static int[] multiples(int factor) {
    return IntStream.range(0, COUNT).map(i -> i * factor).toArray();
  }
}
