package org.dl4jdist.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.Work;
import org.junit.jupiter.api.Test;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

class ProcessGroupTest {
  private static LocalRanks ranks(int size) {
    return LocalRanks.of(size).within(Duration.ofMinutes(3));
  }

  private static List<String> members(ProcessGroup group) {
    return group.allGatherStrings(Integer.toString(group.worldRank()));
  }

  @Test
  void withNoLauncherTheGroupIsOneRankUntilItIsClosed() {
    ProcessGroup world = ProcessGroup.init();
    assertThat(List.of(world.rank(), world.size(), world.localRank())).containsExactly(0, 1, 0);
    assertThat(members(world)).containsExactly("0");
    world.close();
    world.close();
    assertThatIllegalStateException().isThrownBy(world::barrier).withMessageContaining("closed");
  }

  @Test
  void askingAFailedCallWhetherItIsDoneNeitherFillsItsArrayNorSilencesClose() {
    var submitted = new CountDownLatch(1);
    ranks(2)
        .run(
            world -> {
              if (world.rank() == 1) {
                assertThat(submitted.await(2, TimeUnit.MINUTES)).isTrue();
                world.abort(new IllegalStateException("out of data"));
                return;
              }
              INDArray staged = Nd4j.ones(2, 3).muli(7).transpose();
              Work work = world.allGatherAsync(staged, Nd4j.ones(3));
              submitted.countDown();
              // The job's limit interrupts this loop.
              while (!work.isDone()) {
                Thread.sleep(1);
              }
              assertThat(work.hasFailed()).isTrue();
              assertThat(staged.dup('c').data().asFloat()).containsOnly(7);
              assertThatThrownBy(world::close)
                  .isInstanceOf(RankFailedException.class)
                  .hasMessageContaining("out of data");
            });
  }

  @Test
  void textOfAnyLengthTravels() {
    ranks(3)
        .run(
            world -> {
              assertThat(world.broadcastString("né " + world.rank(), 2)).isEqualTo("né 2");
              assertThat(world.allGatherStrings("é".repeat(world.rank())))
                  .containsExactly("", "é", "éé");
              assertThat(world.broadcastBytes(new byte[world.rank()], 0)).isEmpty();
            });
  }

  @Test
  void subgroupsAreOrderedByKeyOrByTheirList() {
    ranks(4)
        .run(
            world -> {
              try (ProcessGroup half = world.split(world.rank() % 2, -world.rank())) {
                assertThat(members(half))
                    .isEqualTo(world.rank() % 2 == 0 ? List.of("2", "0") : List.of("3", "1"));
              }
              Optional<ProcessGroup> three = world.newGroup(3, 0, 1);
              assertThat(three.isPresent()).isEqualTo(world.rank() != 2);
              three.ifPresent(group -> assertThat(members(group)).containsExactly("3", "0", "1"));
              assertThatIllegalArgumentException().isThrownBy(() -> world.newGroup(0, 0));
              assertThatIllegalArgumentException().isThrownBy(() -> world.newGroup(4));
              assertThatThrownBy(() -> world.newGroup(world.rank()))
                  .isInstanceOf(CallMismatchException.class);
            });
  }

  @Test
  void aMeshKeepsItsLastAxisWithinANodeEvenWhenRanksAlternateBetweenNodes() {
    ranks(4)
        .with("NCCL_HOSTID", rank -> "node" + rank % 2)
        .run(
            world -> {
              try (DeviceMesh mesh = DeviceMesh.of(world, List.of("dp", "tp"), -1, 2)) {
                int rank = world.rank();
                assertThat(mesh).hasToString("dp=2,tp=2");
                assertThat(members(mesh.group("tp")))
                    .containsExactly("" + rank % 2, "" + (rank % 2 + 2));
                assertThat(mesh.group("dp").rank())
                    .isEqualTo(mesh.coordinate("dp"))
                    .isEqualTo(rank % 2);
                assertThat(members(mesh.group("dp", "tp"))).containsExactly("0", "2", "1", "3");
                assertThat(mesh.rankAt(mesh.coordinate("dp"), mesh.coordinate("tp")))
                    .isEqualTo(rank);
                assertThat(mesh.group("tp"))
                    .isSameAs(mesh.group("tp"))
                    .isNotSameAs(mesh.newGroup("tp"));
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> mesh.group("pp"))
                    .withMessageContaining("[dp, tp]");
              }
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> DeviceMesh.of(world, List.of("dp", "tp"), -1, 3))
                  .withMessageContaining("does not fit 4 ranks");
            });
  }

  @Test
  void everyRankSharesTheFailureOfRankZerosTaskAndCanGoOn() {
    ranks(3)
        .run(
            world -> {
              assertThatThrownBy(
                      () ->
                          world.onRankZero(
                              () -> {
                                throw new IOException("disk full");
                              }))
                  .isInstanceOf(
                      world.rank() == 0 ? UncheckedIOException.class : RankFailedException.class)
                  .hasMessageContaining("disk full");
              assertThatThrownBy(() -> world.onRankZero(world::barrier))
                  .hasMessageContaining("called a collective from a task of onRankZero");
              assertThat(members(world)).containsExactly("0", "1", "2");
            });
  }

  @Test
  void theFirstRankOfEachNodeGoesFirst() {
    List<Integer> order = new CopyOnWriteArrayList<>();
    ranks(4)
        .with("NCCL_HOSTID", rank -> "node" + rank / 2)
        .run(world -> world.localRankZeroFirst(() -> order.add(world.rank())));
    assertThat(order.subList(0, 2)).containsExactlyInAnyOrder(0, 2);
    assertThat(order.subList(2, 4)).containsExactlyInAnyOrder(1, 3);
  }

  @Test
  void theExceptionThatStartedAFailureIsTheOneThatLocalRanksThrows() {
    assertThatThrownBy(
            () ->
                ranks(3)
                    .run(
                        world -> {
                          if (world.rank() == 2) {
                            throw new ArithmeticException("on rank 2");
                          }
                          world.barrier();
                        }))
        .isInstanceOf(ArithmeticException.class)
        .hasMessage("on rank 2");
  }
}
