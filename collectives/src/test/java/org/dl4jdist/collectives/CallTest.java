package org.dl4jdist.collectives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.dl4jdist.collectives.ElementType.FLOAT32;
import static org.dl4jdist.collectives.ReduceOp.SUM;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class CallTest {
  private static Buffer floats(int count) {
    return Buffer.allocate(count, FLOAT32);
  }

  static Stream<Arguments> wrongCallsOfRankOneOfThree() {
    Buffer twelve = floats(12);
    Parts parts = Parts.of(1, 2, 3);
    return Stream.of(
        arguments(Call.allReduce(floats(3), floats(4), SUM), "output must have 4"),
        arguments(
            Call.allReduce(Buffer.allocate(4, ElementType.INT32), floats(4), SUM),
            "output is INT32"),
        arguments(Call.allReduce(twelve, twelve, ReduceOp.BXOR), "BXOR is not defined for FLOAT32"),
        arguments(
            Call.allReduce(Buffer.at(64, 12, FLOAT32, Device.cuda(0), null), twelve, SUM),
            "output is on cuda:0"),
        arguments(Call.allReduce(twelve.slice(0, 6), twelve.slice(1, 6), SUM), "overlap"),
        arguments(Call.broadcast(twelve, twelve, 3), "root must be from 0 to 2"),
        arguments(Call.send(twelve, -1, 0), "peer must be from 0 to 2"),
        arguments(Call.receive(twelve, 0, -1), "tag cannot be negative"),
        arguments(Call.allGather(twelve, floats(3)), "output must have 9"),
        arguments(Call.allGather(twelve, twelve.slice(0, 4)), "not this rank's part"),
        arguments(Call.reduceScatter(floats(3), twelve, SUM), "input must have 9"),
        arguments(Call.gather(floats(0), floats(4), 1), "output must have 12"),
        arguments(Call.allToAll(floats(4), floats(4)), "3 equal parts"),
        arguments(Call.allToAll(floats(6), floats(6)).withInputParts(parts), "output needs parts"),
        arguments(
            Call.allToAll(floats(6), floats(6))
                .withInputParts(parts)
                .withOutputParts(Parts.of(2, 1, 3)),
            "sends itself 2"),
        arguments(Call.allGather(floats(6), floats(1)).withOutputParts(parts), "input must have 2"),
        arguments(
            Call.allGather(floats(3), floats(2)).withOutputParts(Parts.of(1, 2)),
            "one part for each rank"),
        arguments(Call.allReduce(twelve, twelve, SUM).withInputParts(parts), "not made of parts"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("wrongCallsOfRankOneOfThree")
  void aWrongCallIsRefusedWithTheRankAndTheReason(Call call, String reason) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> call.check(1, 3))
        .withMessageStartingWith("Rank 1 of 3 cannot run")
        .withMessageContaining(reason);
  }

  @Test
  void allRanksOfAGatherAgreeOnTheCountThoughOnlyTheRootHasAnOutput() {
    Call root = Call.gather(floats(12), floats(4), 0);
    Call other = Call.gather(floats(0), floats(4), 0);
    root.check(0, 3);
    other.check(1, 3);
    assertThat(other.count(3)).isEqualTo(root.count(3)).isEqualTo(12);
  }

  @Test
  void balancedPartsDifferByAtMostOneElement() {
    assertThat(Parts.balanced(7, 3)).isEqualTo(Parts.of(3, 2, 2));
    assertThat(Parts.balanced(1L << 33, 2).offset(1)).isEqualTo(1L << 32);
  }
}
