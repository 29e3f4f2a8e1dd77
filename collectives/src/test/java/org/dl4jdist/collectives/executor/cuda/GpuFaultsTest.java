package org.dl4jdist.collectives.executor.cuda;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.ReduceOp.MAX;
import static org.dl4jdist.collectives.ReduceOp.SUM;

import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.Work;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.collectives.engine.Ranks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(OnStandIn.class)
class GpuFaultsTest {
  @Test
  void kernelsRefuseDataFromADifferentCall() {
    for (Protocol protocol : Protocol.values()) {
      List<Throwable> failures =
          failures(
              OnGpu.ranks(2).with("NCCL_PROTO", protocol.label()).with("NCCL_ALGO", "OneShot"),
              (world, on) -> {
                Buffer input = on.ints(100, 1);
                Buffer output = on.ints(100, -100);
                try {
                  world.run(Call.allReduce(output, input, world.rank() == 0 ? SUM : MAX));
                } finally {
                  assertThat(on.read(output)).isEqualTo(Ranks.read(Ranks.ints(100, -100)));
                }
              });
      assertMismatch(failures, "SUM", "MAX", "on a GPU");
    }
  }

  @Test
  void aCallQueuedBehindARefusedOneSendsNothing() {
    List<Throwable> failures =
        failures(
            OnGpu.ranks(2),
            (world, on) -> {
              Buffer data = on.ints(100, 1);
              Buffer input = on.ints(100, 1);
              Buffer gathered = on.ints(200, -200);
              Call gather = Call.allGather(on.ints(200, 0), input);
              world.run(gather);
              world.run(Call.allReduce(data, data, SUM));
              Work later;
              StandIn.hold(on.stream, true);
              try {
                on.stream.clear(data.address(), data.bytes());
                Call differing = Call.allReduce(data, data, world.rank() == 0 ? SUM : MAX);
                world.submit(differing.onStream(on.stream.handle()));
                later = world.submit(Call.allGather(gathered, input));
                later.awaitOn(on.stream.handle());
              } finally {
                StandIn.hold(on.stream, false);
              }
              assertThat(on.read(gathered)).isEqualTo(Ranks.read(Ranks.ints(200, -200)));
              later.await();
            });
    assertMismatch(failures, "SUM", "MAX");
  }

  @Test
  void countsThatChooseDifferentProtocolsAreReported() {
    List<Throwable> failures =
        failures(
            OnGpu.ranks(2),
            (world, on) -> {
              Buffer data = on.ints(world.rank() == 0 ? 1 : 1 << 20, 0);
              world.run(Call.allReduce(data, data, SUM));
            });
    assertMismatch(failures, "1 x INT32", "1048576 x INT32");
  }

  @Test
  void theTwoEndsOfAnUnevenAllToAllMustAgreeEvenOnWholeSlots() {
    List<Throwable> failures =
        failures(
            OnGpu.ranks(2).with("NCCL_PROTO", "Simple").with("NCCL_MAX_NCHANNELS", 1),
            (world, on) -> {
              Parts in = Parts.of(512, world.rank() == 0 ? 1024 : 512);
              Call call = Call.allToAll(on.ints(1024, 0), on.ints((int) in.total(), 0));
              world.run(call.withInputParts(in).withOutputParts(Parts.of(512, 512)));
              world.run(Call.barrier());
            });
    assertMismatch(failures, "1024");
  }

  @Test
  void aSendAndItsReceiveMustHaveOneCount() {
    List<Throwable> failures =
        failures(
            OnGpu.ranks(2),
            (world, on) ->
                world.run(
                    world.rank() == 0
                        ? Call.send(on.ints(3, 0), 1, 9)
                        : Call.receive(on.ints(4, 0), 0, 9)));
    assertMismatch(failures, "Rank 0 sent 3 x INT32 with tag 9, but rank 1 expected 4 x INT32");
  }

  @Test
  void abortEndsEverySpinAndLeaksNothing() {
    int before = StandIn.liveObjects();
    for (Protocol protocol : Protocol.values()) {
      // The root waits for room, and the others for data.
      for (int root = 0; root < 2; root++) {
        abortWhileRankZeroSpins(protocol, root);
      }
    }
    assertThat(StandIn.liveObjects()).isEqualTo(before);
  }

  private static void abortWhileRankZeroSpins(Protocol protocol, int root) {
    CountDownLatch launched = new CountDownLatch(1);
    List<Throwable> failures =
        failures(
            OnGpu.ranks(2).with("NCCL_PROTO", protocol.label()).with("NCCL_MAX_NCHANNELS", 2),
            (world, on) -> {
              Buffer data = on.ints(50_000, 0);
              Call call = Call.broadcast(data, data, root);
              world.run(call);
              if (world.rank() == 1) {
                assertThat(launched.await(1, MINUTES)).isTrue();
                world.abort(new IllegalStateException("out of patience"));
                return;
              }
              Work work = world.submit(call);
              work.awaitOn(on.stream.handle());
              launched.countDown();
              on.stream.synchronize();
              work.await();
            });
    assertThat(failures.get(0))
        .isInstanceOf(RankFailedException.class)
        .hasMessageContaining("out of patience");
  }

  @Test
  void aKernelThatFaultsFailsEveryRank() {
    try {
      List<Throwable> failures =
          failures(
              OnGpu.ranks(2),
              (world, on) -> {
                Buffer real = on.ints(64, 0);
                Buffer stray = Buffer.at(4096, 64, ElementType.INT32, on.gpu.device(), null);
                world.run(Call.allReduce(real, world.rank() == 1 ? stray : real, SUM));
                world.run(Call.barrier());
              });
      assertThat(failures)
          .allSatisfy(
              failure ->
                  assertThat(failure)
                      .isInstanceOf(DistributedException.class)
                      .hasMessageContainingAll("cuda:1", "CUDA_ERROR_ILLEGAL_ADDRESS"));
    } finally {
      StandIn.forgetFaults();
    }
  }

  @Test
  void aMissingOrSecondDeviceIsRefusedAndTheGroupGoesOn() {
    OnGpu.ranks(2)
        .run(
            world -> {
              try (OnGpu on = new OnGpu(world)) {
                assertThatThrownBy(() -> world.run(nothingOn(8)))
                    .isInstanceOf(CudaException.class)
                    .hasMessage("There is no cuda:8: this process sees 8 GPUs");
                Buffer data = on.ints(1, 1);
                world.run(Call.allReduce(data, data, SUM));
                assertThatThrownBy(() -> world.run(nothingOn(5)))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("on cuda:5: the group is using " + on.gpu.device());
                world.run(Call.allReduce(data, data, SUM));
                assertThat(on.read(data)).containsExactly(4);
              }
            });
  }

  private static Call nothingOn(int ordinal) {
    Buffer nothing = Buffer.at(0, 0, ElementType.INT32, Device.cuda(ordinal), null);
    return Call.allReduce(nothing, nothing, SUM);
  }

  private interface Action {
    void run(Communicator world, OnGpu on) throws Exception;
  }

  private static List<Throwable> failures(Ranks ranks, Action action) {
    return ranks.failures(
        world -> {
          try (OnGpu on = new OnGpu(world)) {
            action.run(world, on);
          }
        });
  }

  private static void assertMismatch(List<Throwable> failures, String... words) {
    assertThat(failures)
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .isInstanceOf(CallMismatchException.class)
                    .hasMessageContainingAll(words));
  }
}
