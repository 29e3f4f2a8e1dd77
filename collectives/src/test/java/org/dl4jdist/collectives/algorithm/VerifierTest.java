package org.dl4jdist.collectives.algorithm;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.Operation.ALL_GATHER;
import static org.dl4jdist.collectives.Operation.ALL_REDUCE;
import static org.dl4jdist.collectives.Operation.ALL_TO_ALL;
import static org.dl4jdist.collectives.Operation.BARRIER;
import static org.dl4jdist.collectives.Operation.BROADCAST;
import static org.dl4jdist.collectives.Operation.REDUCE;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Verifier.Claim;
import org.junit.jupiter.api.Test;

class VerifierTest {
  @Test
  void acceptsAnExchangeWrittenByHand() {
    assertThatCode(() -> verify(ALL_REDUCE, 2, 1, lane -> swap(lane).from(0, 1).completing(true)))
        .doesNotThrowAnyException();
  }

  @Test
  void findsRanksThatReduceInDifferentOrders() {
    finds(
        "another order",
        ALL_REDUCE,
        lane -> swap(lane).fromInput().from(other(lane)).completing(true));
  }

  @Test
  void findsAMissingContribution() {
    finds("lacks a contribution", ALL_REDUCE, lane -> swap(lane).from(other(lane)));
  }

  @Test
  void findsAContributionTakenTwice() {
    finds("twice", ALL_REDUCE, lane -> swap(lane).from(0, 1).fromInput());
  }

  @Test
  void findsAnAverageThatIsNeverDivided() {
    finds("never divided", ALL_REDUCE, lane -> swap(lane).from(0, 1));
  }

  @Test
  void findsAnAverageThatIsDividedTooEarly() {
    Consumer<Lane> chain =
        lane ->
            lane.step(0)
                .from(lane.rank() == 2 ? Lane.NOBODY : lane.rank() + 1)
                .fromInput()
                .to(Math.max(0, lane.rank() - 1))
                .completing(lane.rank() < 2);
    assertThatThrownBy(() -> verify(REDUCE, 3, 1, chain))
        .hasMessageContaining("before it is complete");
  }

  @Test
  void findsAnAverageThatIsDividedAgain() {
    finds(
        "divides in a step that only copies",
        ALL_REDUCE,
        lane -> {
          swap(lane).from(0, 1).completing(true);
          lane.step(0).fromOutput().toOutput().completing(true);
        });
  }

  @Test
  void findsRanksThatBothReceiveFirst() {
    finds(
        "deadlock",
        ALL_REDUCE,
        lane -> {
          lane.step(0).from(0, 1).toScratch(0).completing(true);
          lane.step(0).fromInput().to(other(lane));
        });
  }

  @Test
  void findsADeadlockThatOnlyFullFifosCause() {
    assertThatCode(() -> sendAllThenReceive(Schedule.MIN_SLOTS)).doesNotThrowAnyException();
    assertThatThrownBy(() -> sendAllThenReceive(Schedule.MIN_SLOTS + 1))
        .hasMessageContaining("deadlock");
  }

  @Test
  void findsAScheduleThatIsRightOnlyOutOfPlace() {
    finds(
        "overwritten in place",
        ALL_REDUCE,
        lane -> {
          swap(lane).from(other(lane));
          lane.step(0).fromOutput().fromInput().toOutput().completing(true);
        });
  }

  @Test
  void findsAScheduleThatIsRightOnlyInPlace() {
    finds("never written", BROADCAST, lane -> lane.step(0).from(0).to(1));
    finds("before it is written", BROADCAST, lane -> lane.step(0).fromOutput().to(other(lane)));
  }

  @Test
  void findsARaceBetweenChannels() {
    finds(
        "races",
        ALL_REDUCE,
        lane -> {
          lane.step(0).fromInput().to(other(lane));
          lane.beginChannel(0);
          lane.step(0).from(0, 1).toOutput().completing(true);
        });
  }

  @Test
  void findsAConnectionUsedByTwoChannels() {
    finds(
        "shares a connection",
        ALL_REDUCE,
        lane -> {
          lane.step(0).fromInput().to(other(lane));
          lane.beginChannel(0);
          lane.step(0).fromInput().to(other(lane));
        });
  }

  @Test
  void findsAMessageThatNobodyTakes() {
    finds(
        "never received",
        ALL_REDUCE,
        lane -> swap(lane).from(0, 1).to(other(lane)).completing(true));
  }

  @Test
  void findsAPartInTheWrongPlace() {
    finds(
        "another chunk",
        ALL_GATHER,
        lane -> {
          lane.step(lane.rank()).fromInput().to(0, 1);
          lane.step(lane.rank()).from(other(lane)).toOutput();
        });
  }

  @Test
  void findsAMessageThatOverflowsItsSlot() {
    Consumer<Lane> both =
        lane -> lane.step(0, 1).from(0).to(lane.rank() == 0 ? 1 : Lane.NOBODY).toOutput();
    assertThatThrownBy(() -> verify(BROADCAST, 2, 2, both)).hasMessageContaining("fit a slot");
  }

  @Test
  void findsAWriteToAnOutputThatTheRankLacks() {
    finds("this rank lacks", REDUCE, lane -> swap(lane).from(0, 1).completing(true));
  }

  @Test
  void findsABarrierThatOnlyWaitsForANeighbour() {
    Consumer<Lane> oneHop =
        lane -> {
          lane.step(0).fromScratch(0).to(lane.ahead(1));
          lane.step(0).from(lane.ahead(-1)).toScratch(0);
        };
    assertThatThrownBy(() -> verify(BARRIER, 3, 1, oneHop))
        .hasMessage("rank 0 can leave before rank 1 has entered");
  }

  @Test
  void findsThatBruckCannotCarryUnevenParts() {
    Layout layout = Layout.ofNodes(4);
    List<Schedule> schedules =
        IntStream.range(0, 4)
            .mapToObj(rank -> Algorithm.BRUCK.schedule(ALL_TO_ALL, layout, 1, rank, 0))
            .toList();
    assertThatThrownBy(() -> Verifier.verify(new Claim(ALL_TO_ALL, 0, true), schedules))
        .hasMessageContaining("cannot know");
  }

  private static void sendAllThenReceive(int chunks) {
    verify(
        ALL_REDUCE,
        2,
        chunks,
        lane -> {
          IntStream.range(0, chunks).forEach(chunk -> lane.step(chunk).fromInput().to(other(lane)));
          IntStream.range(0, chunks)
              .forEach(chunk -> lane.step(chunk).from(0, 1).toOutput().completing(true));
        });
  }

  /** Sends the input to the other rank, and returns a step that writes the output. */
  private static Lane.Draft swap(Lane lane) {
    lane.step(0).fromInput().to(other(lane));
    return lane.step(0).toOutput();
  }

  private static int other(Lane lane) {
    return 1 - lane.rank();
  }

  private static void finds(String flaw, Operation operation, Consumer<Lane> steps) {
    assertThatThrownBy(() -> verify(operation, 2, 1, steps))
        .isInstanceOf(Verifier.Flaw.class)
        .hasMessageContaining(flaw);
  }

  private static void verify(Operation operation, int ranks, int chunks, Consumer<Lane> steps) {
    List<Schedule> schedules = new ArrayList<>();
    for (int rank = 0; rank < ranks; rank++) {
      Lane lane = new Lane(operation, Layout.ofNodes(ranks), rank, 0, new Lane.Share(0, 1, chunks));
      steps.accept(lane);
      schedules.add(new Schedule(chunks, 1, lane.channels()));
    }
    Verifier.verify(new Claim(operation, 0, false), schedules);
  }
}
