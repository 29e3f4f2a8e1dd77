package org.dl4jdist.collectives.engine;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.dl4jdist.collectives.ReduceOp.SUM;
import static org.dl4jdist.collectives.engine.Ranks.ints;
import static org.dl4jdist.collectives.engine.Ranks.read;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Work;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls go on whoever waits, in whatever order, on however few cores. */
class ProgressTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void callsEndInOrderWhileNobodyWaits(int shmDisable) {
    Ranks.of(2)
        .with("NCCL_SHM_DISABLE", shmDisable)
        .run(
            world -> {
              Buffer large = ints(1 << 20, 0);
              Buffer small = ints(1, 1);
              Work first = world.submit(Call.allReduce(large, large, SUM));
              Work second = world.submit(Call.allReduce(small, small, SUM));
              second.toFuture().get(2, MINUTES);
              assertThat(first.isDone()).isTrue();
              assertThat(read(large)[(1 << 20) - 1]).isEqualTo((1 << 21) - 2);
              assertThat(read(small)).containsExactly(2);
            });
  }

  @Test
  void communicatorsAwaitedInOppositeOrdersDoNotDeadlock() {
    Ranks.of(2)
        .run(
            world -> {
              List<Communicator> groups = List.of(world.split(0, 0), world.split(0, 0));
              List<Buffer> data = List.of(ints(1 << 19, 1), ints(1 << 19, 2));
              List<Work> works = new ArrayList<>();
              for (int i : new int[] {world.rank(), 1 - world.rank()}) {
                works.add(groups.get(i).submit(Call.allReduce(data.get(i), data.get(i), SUM)));
              }
              works.forEach(Work::await);
              assertThat(data).extracting(buffer -> read(buffer)[0]).containsExactly(2, 4);
            });
  }

  @Test
  void threadsShareOneEngineAndCloseTheirGroupsBesideEachOther() {
    Ranks.of(2)
        .run(
            world -> {
              List<CompletableFuture<Integer>> sums = new ArrayList<>();
              for (int thread = 1; thread <= 3; thread++) {
                Communicator own = world.split(0, 0);
                int calls = 100 * thread;
                sums.add(
                    CompletableFuture.supplyAsync(
                        () -> {
                          try (own) {
                            return sumOfOnes(own, calls);
                          }
                        },
                        task -> new Thread(task).start()));
              }
              for (int thread = 1; thread <= 3; thread++) {
                assertThat(sums.get(thread - 1).get(2, MINUTES)).isEqualTo(200 * thread);
              }
            });
  }

  @Test
  void eightRanksMakeSteadyProgressOnHoweverFewCores() {
    assertThat(Ranks.of(8).call(world -> sumOfOnes(world, 300))).containsOnly(8 * 300);
  }

  private static int sumOfOnes(Communicator group, int calls) {
    Buffer one = ints(1, 1);
    Buffer sum = ints(1, 0);
    int total = 0;
    for (int i = 0; i < calls; i++) {
      if (i % 3 == 0) {
        group.submit(Call.allReduce(sum, one, SUM)).await();
      } else {
        group.run(Call.allReduce(sum, one, SUM));
      }
      total += read(sum)[0];
    }
    return total;
  }

  @Test
  void splitOrdersByKeyAndNests() {
    List<List<Integer>> seen =
        Ranks.of(5)
            .call(
                world -> {
                  Communicator half = world.split(world.rank() % 2, -world.rank());
                  Buffer members = ints(half.size(), 0);
                  half.run(Call.allGather(members, ints(1, world.rank())));
                  Communicator quarter = half.split(half.rank() / 2, 0);
                  return List.of(half.rank(), read(members)[0], sumOfOnes(quarter, 1));
                });
    assertThat(seen)
        .containsExactly(
            List.of(2, 4, 1),
            List.of(1, 3, 2),
            List.of(1, 4, 2),
            List.of(0, 3, 2),
            List.of(0, 4, 2));
  }

  @Test
  void aRefusedCallSendsNothingAndLeavesTheGroupUsable() {
    Ranks.of(2)
        .run(
            world -> {
              Buffer data = ints(4, 0);
              Buffer odd = Buffer.at(data.address() + 1, 2, ElementType.INT32, Device.HOST, data);
              if (world.rank() == 0) {
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> world.run(Call.broadcast(data, data, 2)));
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> world.run(Call.allReduce(odd, odd, SUM)))
                    .withMessageContaining("multiples of 4");
                assertThatIllegalArgumentException()
                    .isThrownBy(
                        () -> world.submitAll(List.of(Call.barrier(), Call.send(data, 9, 0))));
              }
              assertThat(world.bytesSent()).isZero();
              assertThat(sumOfOnes(world, 1)).isEqualTo(2);
              Communicator child = world.split(0, 0);
              world.close();
              assertThatIllegalStateException()
                  .isThrownBy(() -> child.run(Call.barrier()))
                  .withMessageContaining("has closed");
            });
  }
}
