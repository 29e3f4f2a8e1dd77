package org.dl4jdist.collectives.engine;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.dl4jdist.collectives.ReduceOp.SUM;
import static org.dl4jdist.collectives.engine.Ranks.ints;

import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.Work;
import org.junit.jupiter.api.Test;

/** A rank that leaves, fails or never arrives ends every wait, and is named. */
class FaultsTest {
  @Test
  void aRankThatClosesEarlyFailsThoseInACollective() {
    List<Throwable> failures =
        Ranks.of(3)
            .failures(
                world -> {
                  world.run(Call.barrier());
                  if (world.rank() != 1) {
                    world.run(Call.barrier());
                  }
                });
    assertBlame(List.of(failures.get(0), failures.get(2)), 1, "call 2 of the world (barrier)");
  }

  @Test
  void aRankThatClosesASubgroupFailsAReceiveFromIt() {
    List<Throwable> failures =
        Ranks.of(2)
            .failures(
                world -> {
                  try (Communicator child = world.split(0, 0)) {
                    if (child.rank() == 0) {
                      child.run(Call.receive(ints(2, 0), 1, 9));
                    }
                  }
                  world.run(Call.barrier());
                });
    assertBlame(failures, 1, "receive of 2 x INT32 from rank 1 with tag 9");
  }

  @Test
  void aRankThatClosesWithAReceivePendingDoesNotKeepTheOthersWaiting() {
    List<Throwable> failures =
        Ranks.of(2)
            .failures(
                world -> {
                  if (world.rank() == 1) {
                    world.submit(Call.receive(ints(2, 0), 0, 0));
                  } else {
                    world.run(Call.barrier());
                  }
                });
    assertBlame(failures, 1, "barrier");
  }

  @Test
  void anAbortEndsWaitingCallsFuturesAndLaterCalls() {
    CountDownLatch submitted = new CountDownLatch(1);
    Ranks.of(2)
        .run(
            world -> {
              if (world.rank() == 1) {
                assertThat(submitted.await(2, MINUTES)).isTrue();
                world.abort(new IllegalStateException("out of data"));
                return;
              }
              Work work = world.submit(Call.barrier());
              submitted.countDown();
              assertBlame(
                  List.of(
                      catchThrowable(() -> work.toFuture().get(2, MINUTES)).getCause(),
                      catchThrowable(work::await),
                      catchThrowable(() -> world.run(Call.barrier()))),
                  1,
                  "out of data");
            });
  }

  @Test
  void closeThrowsForACallThatFailedWhileNobodyWaited() {
    CountDownLatch submitted = new CountDownLatch(1);
    List<Throwable> failures =
        Ranks.of(2)
            .failures(
                world -> {
                  if (world.rank() == 1) {
                    assertThat(submitted.await(2, MINUTES)).isTrue();
                    world.abort(new IllegalStateException("out of data"));
                    return;
                  }
                  Work work = world.submit(Call.barrier());
                  submitted.countDown();
                  // The job's limit interrupts this loop.
                  while (!work.isDone()) {
                    Thread.sleep(1);
                  }
                });
    assertBlame(failures.subList(0, 1), 1, "out of data");
  }

  @Test
  void anInterruptFailsTheJobAndStaysSet() {
    List<Throwable> failures =
        Ranks.of(2)
            .call(
                world -> {
                  if (world.rank() == 1) {
                    Thread.currentThread().interrupt();
                  }
                  Call never = Call.receive(ints(1, 0), 1 - world.rank(), 0);
                  Throwable failure = catchThrowable(() -> world.run(never));
                  assertThat(Thread.interrupted()).isEqualTo(world.rank() == 1);
                  return failure;
                });
    assertBlame(failures, 1, "interrupted in receive");
  }

  @Test
  void aTimeoutSaysWhoIsMissing() {
    CountDownLatch timedOut = new CountDownLatch(1);
    Ranks.of(2)
        .withEach("DL4J_DIST_TIMEOUT", rank -> rank == 0 ? 2 : 600)
        .with("DL4J_DIST_JOIN_TIMEOUT", 120)
        .run(
            world -> {
              if (world.rank() == 1) {
                assertThat(timedOut.await(2, MINUTES)).isTrue();
                return;
              }
              Buffer data = ints(3, 0);
              Throwable failure = catchThrowable(() -> world.run(Call.allReduce(data, data, SUM)));
              timedOut.countDown();
              assertThat(failure)
                  .isInstanceOf(CollectiveTimeoutException.class)
                  .hasMessageContainingAll(
                      "call 1 of the world (all_reduce of 3 x INT32, SUM)",
                      "Missing: rank 1.",
                      "DL4J_DIST_TIMEOUT");
            });
  }

  private static void assertBlame(List<Throwable> failures, int rank, String words) {
    assertThat(failures)
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .hasMessageContaining(words)
                    .isInstanceOfSatisfying(
                        RankFailedException.class, e -> assertThat(e.rank()).isEqualTo(rank)));
  }
}
