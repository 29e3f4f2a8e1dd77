package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.collectives.engine.Ranks.ints;
import static org.dl4jdist.collectives.engine.Ranks.read;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Work;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tagged sends and receives, over shared memory and over TCP. */
class MessagesTest {
  private static final int LARGE = 700_001;

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aSmallSendDoesNotWaitForItsReceiveAndALargeOneDoes(int shmDisable) {
    Ranks.of(2)
        .with("NCCL_SHM_DISABLE", shmDisable)
        .run(
            world -> {
              int peer = 1 - world.rank();
              world.run(Call.send(ints(8, world.rank()), peer, 0));
              Work large = world.submit(Call.send(ints(LARGE, world.rank()), peer, 1));
              world.run(Call.barrier());
              assertThat(large.isDone()).isFalse();
              world.run(Call.barrier());
              assertReceives(world, peer, 1, LARGE, peer);
              assertReceives(world, peer, 0, 8, peer);
              large.await();
            });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void messagesMatchByTagAndKeepTheirOrderWithinOne(int shmDisable) {
    int[] counts = {0, 1, 8192, 8193, LARGE, 3, 16_384, 16_385, 5, 5, 5, 70_000};
    Ranks.of(2)
        .with("NCCL_SHM_DISABLE", shmDisable)
        .run(
            world -> {
              int peer = 1 - world.rank();
              List<Call> sends = new ArrayList<>();
              for (int i = 0; i < 3 * counts.length; i++) {
                sends.add(Call.send(ints(counts[i / 3], i), peer, i % 3));
              }
              Work sent = world.submitAll(sends);
              for (int tag = 2; tag >= 0; tag--) {
                for (int i = tag; i < 3 * counts.length; i += 3) {
                  assertReceives(world, peer, tag, counts[i / 3], i);
                }
              }
              sent.await();
            });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aGroupedRingOfLargeMessagesEndsBesideACollective(int shmDisable) {
    Ranks.of(3)
        .with("NCCL_SHM_DISABLE", shmDisable)
        .run(
            world -> {
              int previous = (world.rank() + 2) % 3;
              Buffer received = Buffer.allocate(LARGE, ElementType.INT32);
              world
                  .submitAll(
                      List.of(
                          Call.send(ints(LARGE, world.rank()), (world.rank() + 1) % 3, 0),
                          Call.barrier(),
                          Call.receive(received, previous, 0)))
                  .await();
              assertThat(read(received)).isEqualTo(read(ints(LARGE, previous)));
            });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aMessageArrivesAfterItsSenderHasClosed(int shmDisable) {
    var senderClosed = new CountDownLatch(1);
    Ranks.of(2)
        .with("NCCL_SHM_DISABLE", shmDisable)
        .run(
            world -> {
              if (world.rank() == 0) {
                world.run(Call.send(ints(8, 5), 1, 0));
                world.close();
                senderClosed.countDown();
              } else {
                assertThat(senderClosed.await(2, TimeUnit.MINUTES)).isTrue();
                assertReceives(world, 0, 0, 8, 5);
              }
            });
  }

  private static void assertReceives(Communicator world, int peer, int tag, int count, int first) {
    Buffer received = Buffer.allocate(count, ElementType.INT32);
    world.run(Call.receive(received, peer, tag));
    assertThat(read(received)).isEqualTo(read(ints(count, first)));
  }
}
