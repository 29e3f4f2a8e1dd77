package org.dl4jdist.collectives.backend.nccl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.ElementType.INT32;

import java.time.Duration;
import java.util.function.BiConsumer;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.backend.ThreadRanks;
import org.dl4jdist.collectives.conformance.Arena;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.Test;

/** Our side of the backend, against a stand-in. NCCL's own collectives need a GPU. */
class NcclCommunicatorTest {
  private static final Duration LIMIT = Duration.ofMinutes(3);

  private static void onThreeRanks(BiConsumer<Communicator, NcclStandIn> action) {
    ThreadRanks.call(
        Settings.defaults().forThreads(3),
        LIMIT,
        world -> {
          var nccl = new NcclStandIn(world.split(0, 0));
          try (Communicator group = NcclCommunicator.open(nccl, () -> nccl, LIMIT, world)) {
            action.accept(group, nccl);
          }
          assertThat(nccl.ending).isEqualTo(world.failure().isPresent() ? "aborted" : "destroyed");
          return true;
        });
  }

  private static Buffer on(Device device, Buffer buffer) {
    return Buffer.at(buffer.address(), buffer.count(), buffer.type(), device, buffer);
  }

  @Test
  void theConformanceCasesThatNcclCanRunPass() {
    onThreeRanks(
        (group, nccl) -> {
          Arena host = Arena.host();
          Arena gpu =
              new Arena() {
                @Override
                public Buffer upload(byte[] image) {
                  return on(nccl.device(), host.upload(image));
                }

                @Override
                public byte[] download(Buffer buffer) {
                  return host.download(on(Device.HOST, buffer));
                }
              };
          assertThat(Conformance.checkSupported(group, gpu, Case.standard(5000)))
              .isGreaterThan(110);
          assertThat(Conformance.checkSupported(group, gpu, Case.random(5, 200, 300)))
              .isGreaterThan(140);
          Conformance.check(group, host, Case.random(6, 10, 300));
        });
  }

  @Test
  void aCallFollowsItsStreamAndWhatNcclLacksIsRefused() {
    onThreeRanks(
        (group, nccl) -> {
          Buffer x = on(nccl.device(), Buffer.allocate(4, INT32));
          assertThatThrownBy(() -> group.run(Call.allReduce(x, x, ReduceOp.BXOR)))
              .isInstanceOf(UnsupportedOperationException.class)
              .hasMessageContaining("NCCL has no BXOR of INT32");
          Buffer elsewhere = on(Device.cuda(1), x);
          assertThatThrownBy(() -> group.run(Call.broadcast(elsewhere, elsewhere, 0)))
              .isInstanceOf(IllegalArgumentException.class)
              .hasMessageContaining("is on cuda:1");
          group.run(Call.broadcast(x, x, 0).onStream(42));
          assertThat(nccl.followed).containsExactly(42L);
        });
  }

  @Test
  void anAsynchronousErrorAbortsEveryRank() {
    onThreeRanks(
        (group, nccl) -> {
          Buffer x = on(nccl.device(), Buffer.allocate(4, INT32));
          assertThatThrownBy(
                  () -> {
                    group.run(Call.barrier());
                    nccl.asyncError = group.rank() == 1 ? 6 : 0;
                    group.run(Call.receive(x, (group.rank() + 1) % 3, 0));
                  })
              .isInstanceOf(DistributedException.class)
              .hasMessageContaining("the background of rank 1: error 6");
        });
  }
}
