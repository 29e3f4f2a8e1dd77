package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.dl4jdist.collectives.ReduceOp.MAX;
import static org.dl4jdist.collectives.ReduceOp.SUM;
import static org.dl4jdist.collectives.engine.Ranks.ints;
import static org.dl4jdist.collectives.engine.Ranks.read;

import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Communicator;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.Parts;
import org.dl4jdist.collectives.ReduceOp;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks whose calls disagree all throw, say what each passed, and accept none of the data. */
class DisagreementTest {
  record Quarrel(String name, IntFunction<Call> call, String rank0, String rank1) {
    @Override
    public String toString() {
      return name;
    }
  }

  static Stream<Quarrel> quarrels() {
    return Stream.of(
        new Quarrel(
            "operation",
            rank -> rank == 0 ? allReduce(4, SUM) : Call.allGather(zeros(8), ints(4, 1)),
            "all_reduce of 4 x INT32, SUM",
            "all_gather of 8 x INT32"),
        new Quarrel(
            "type",
            rank -> {
              Buffer floats = Buffer.allocate(4, ElementType.FLOAT32);
              return rank == 0 ? allReduce(4, SUM) : Call.allReduce(floats, floats, SUM);
            },
            "all_reduce of 4 x INT32",
            "all_reduce of 4 x FLOAT32"),
        new Quarrel(
            "reduction",
            rank -> allReduce(4, rank == 0 ? SUM : MAX),
            "all_reduce of 4 x INT32, SUM",
            "all_reduce of 4 x INT32, MAX"),
        new Quarrel(
            "counts that pick different algorithms",
            rank -> allReduce(rank == 0 ? 1 : 1 << 20, SUM),
            "all_reduce of 1 x",
            "all_reduce of 1048576 x"),
        new Quarrel(
            "none against some",
            rank -> allReduce(rank * 5, SUM),
            "all_reduce of 0 x",
            "all_reduce of 5 x"),
        new Quarrel(
            "each names the other as root",
            rank -> Call.broadcast(zeros(4), ints(4, 1), 1 - rank),
            "broadcast of 4 x INT32, root 1",
            "broadcast of 4 x INT32, root 0"),
        new Quarrel(
            "uneven parts with one total",
            rank ->
                Call.allGather(zeros(3), ints(1, 1)).withOutputParts(Parts.of(1 + rank, 2 - rank)),
            "all_gather of 3 x INT32, output parts [1, 2]",
            "all_gather of 3 x INT32, output parts [2, 1]"),
        new Quarrel(
            "an uneven all-to-all whose first slots are equally full",
            rank ->
                Call.allToAll(zeros(1 << 16), ints(1 << 17, 1))
                    .withInputParts(rank == 0 ? Parts.of(0, 1 << 17) : Parts.of(1 << 17, 0))
                    .withOutputParts(rank == 0 ? Parts.of(0, 1 << 16) : Parts.of(1 << 16, 0)),
            "all_to_all of INT32, input parts [0, 131072], output parts [0, 65536]",
            "all_to_all of INT32, input parts [131072, 0], output parts [65536, 0]"));
  }

  @ParameterizedTest
  @MethodSource("quarrels")
  void everyWaitingRankThrowsAndAcceptsNothing(Quarrel quarrel) {
    Ranks.of(2)
        .run(
            world -> {
              world.run(Call.barrier());
              Call call = quarrel.call.apply(world.rank());
              assertThat(catchThrowable(() -> world.run(call)))
                  .isInstanceOf(CallMismatchException.class)
                  .hasMessageContainingAll(
                      "call 2 of the world",
                      "rank 0: " + quarrel.rank0,
                      "rank 1: " + quarrel.rank1);
              // Only a rank's own contribution, which is 1 and up from its input, may be there.
              assertThat(IntStream.of(read(call.output())).filter(v -> v != 0).count())
                  .isLessThanOrEqualTo(ownPart(call));
            });
  }

  private static int ownPart(Call call) {
    return call.operation() == Operation.ALL_GATHER ? (int) call.input().count() : 0;
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void twoRootsThatOnlySentThrowAtClose(int shmDisable) {
    List<Throwable> failures =
        Ranks.of(2).with("NCCL_SHM_DISABLE", shmDisable).failures(DisagreementTest::bothClaimRoot);
    assertTwoRoots(failures);
  }

  @Test
  void twoRootsThatOnlySentThrowAtTheirNextWaitingCall() {
    assertTwoRoots(
        Ranks.of(2)
            .call(
                world ->
                    catchThrowable(
                        () -> {
                          bothClaimRoot(world);
                          world.run(Call.barrier());
                        })));
  }

  private static void bothClaimRoot(Communicator world) {
    Buffer data = ints(4, 0);
    // With the connections made, neither root has to wait for the other.
    world.run(Call.broadcast(data, data, 0));
    world.run(Call.broadcast(data, data, 1));
    world.run(Call.broadcast(data, data, world.rank()));
  }

  private static void assertTwoRoots(List<Throwable> failures) {
    assertThat(failures)
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .isInstanceOf(CallMismatchException.class)
                    .hasMessageContainingAll(
                        "call 3",
                        "rank 0: broadcast of 4 x INT32, root 0",
                        "rank 1: broadcast of 4 x INT32, root 1"));
  }

  @Test
  void aQuarrelInASubgroupNamesWorldRanksAndFailsTheBystander() {
    List<Throwable> failures =
        Ranks.of(3)
            .failures(
                world -> {
                  Communicator pair = world.split(world.rank() == 0 ? 0 : 1, 0);
                  pair.run(allReduce(world.rank(), SUM));
                  world.run(Call.barrier());
                });
    assertThat(failures)
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .isInstanceOf(CallMismatchException.class)
                    .hasMessageContainingAll(
                        "the group of ranks 1, 2",
                        "rank 1: all_reduce of 1 x",
                        "rank 2: all_reduce of 2 x"));
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 100_000})
  void aReceiveRefusesASendOfAnotherCount(int count) {
    Buffer received = zeros(count + 1);
    List<Throwable> failures =
        Ranks.of(2)
            .failures(
                world -> {
                  world.run(
                      world.rank() == 0
                          ? Call.send(ints(count, 1), 1, 7)
                          : Call.receive(received, 0, 7));
                  world.run(Call.barrier());
                });
    assertThat(failures)
        .allSatisfy(
            failure ->
                assertThat(failure)
                    .isInstanceOf(CallMismatchException.class)
                    .hasMessageContainingAll(
                        "tag 7", "send of " + count + " x", "receive of " + (count + 1) + " x"));
    assertThat(read(received)).containsOnly(0);
  }

  private static Call allReduce(int count, ReduceOp reduction) {
    return Call.allReduce(zeros(count), ints(count, 1), reduction);
  }

  private static Buffer zeros(int count) {
    return Buffer.allocate(count, ElementType.INT32);
  }
}
