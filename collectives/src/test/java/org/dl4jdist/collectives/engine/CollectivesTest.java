package org.dl4jdist.collectives.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dl4jdist.collectives.conformance.Arena;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.conformance.Conformance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Every collective against a naive loop, over transports, algorithms and rank counts. */
class CollectivesTest {
  private static final List<String> ALGORITHMS =
      List.of(
          "Ring",
          "Tree",
          "HalvingDoubling",
          "RecursiveDoubling",
          "OneShot",
          "TwoShot",
          "Bruck",
          "Pairwise",
          "Hierarchical");

  enum Wiring {
    SHARED_MEMORY,
    TCP,
    UNEVEN_NODES,
    PORTABLE;

    Ranks ranks(int size) {
      Ranks ranks = Ranks.of(size);
      return switch (this) {
        case SHARED_MEMORY -> ranks;
        case TCP -> ranks.with("NCCL_SHM_DISABLE", 1);
        case UNEVEN_NODES -> ranks.withEach("NCCL_HOSTID", rank -> "node" + rank % 5 / 2);
        case PORTABLE -> ranks.with("DL4J_DIST_PORTABLE", 1);
      };
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyOperationTypeAndReductionEqualsTheNaiveLoop(Wiring wiring) {
    List<Case> cases = Case.standard(wiring == Wiring.PORTABLE ? 1009 : 200_003);
    assertThat(check(wiring.ranks(wiring == Wiring.UNEVEN_NODES ? 3 : 2), cases))
        .allMatch(b -> b > 0);
  }

  /** Each algorithm meets each wiring, and together they cover 1 to 9 ranks. */
  static Stream<Arguments> configurations() {
    return IntStream.range(0, 3 * ALGORITHMS.size())
        .mapToObj(
            n ->
                Arguments.of(
                    ALGORITHMS.get(n / 3),
                    Wiring.values()[n % 3],
                    1 + (n % 3 * 3 + n / 3 + 4) % 9,
                    n));
  }

  @ParameterizedTest
  @MethodSource("configurations")
  void seededRandomCallsEqualTheNaiveLoop(String algorithm, Wiring wiring, int size, int seed) {
    // Small slots make calls of a few thousand elements take many rounds. Those of 16 KiB are
    // large enough for TCP to borrow.
    Ranks ranks =
        wiring
            .ranks(size)
            .with("NCCL_ALGO", algorithm)
            .with("NCCL_BUFFSIZE", seed % 2 == 0 ? 16 << 10 : 128 << 10)
            .with("NCCL_MIN_NCHANNELS", seed % 4 == 1 ? 2 : 1);
    List<Long> sent = check(ranks, Case.random(seed, 30, seed % 2 == 0 ? 2100 : 12_000));
    assertThat(sent).allMatch(bytes -> (bytes > 0) == (size > 1));
  }

  private static List<Long> check(Ranks ranks, List<Case> cases) {
    return ranks.call(
        world -> {
          Conformance.check(world, Arena.host(), cases);
          return world.bytesSent();
        });
  }
}
