package org.dl4jdist.collectives.algorithm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.algorithm.Verifier.Claim;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class AlgorithmsTest {
  @ParameterizedTest
  @EnumSource
  void isRightOnOneNodeOf1To64Ranks(Algorithm algorithm) {
    for (int ranks = 1; ranks <= 64; ranks++) {
      verifyAll(algorithm, Layout.ofNodes(ranks), 1, ranks / 2);
    }
  }

  @ParameterizedTest
  @EnumSource
  void isRightOnUnevenNodesWithShuffledRingsAndSeveralChannels(Algorithm algorithm) {
    Random random = new Random(algorithm.ordinal());
    for (int ranks = 2; ranks <= 64; ranks++) {
      int lanes = ranks <= 24 ? 1 + random.nextInt(3) : 1;
      verifyAll(algorithm, shuffled(ranks, random), lanes, random.nextInt(ranks));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"RING", "TREE", "ONE_SHOT"})
  void isRightForEveryRoot(Algorithm algorithm) {
    for (int root = 0; root < 9; root++) {
      verifyAll(algorithm, Layout.ofNodes(3, 1, 5), 2, root);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "TREE, ALL_REDUCE, 128, 8",
    "TREE, ALL_REDUCE, 1, 1023",
    "TREE, BROADCAST, 128, 8",
    "RING, REDUCE, 128, 8",
    "RECURSIVE_DOUBLING, ALL_REDUCE, 125, 8",
    "HALVING_DOUBLING, ALL_REDUCE, 75, 8",
    "BRUCK, BARRIER, 128, 8",
    "ONE_SHOT, GATHER, 128, 8",
    "BRUCK, ALL_TO_ALL, 25, 8",
    "HIERARCHICAL, ALL_REDUCE, 32, 8",
    "RING, ALL_REDUCE, 32, 8"
  })
  void isRightOnManyRanks(Algorithm algorithm, Operation operation, int nodes, int perNode) {
    verify(algorithm, operation, evenNodes(nodes, perNode), 1, 77);
  }

  /** The sizes are those at which the closed forms are exact rather than bounds. */
  @ParameterizedTest
  @EnumSource
  void sendsWhatItsCostSays(Algorithm algorithm) {
    for (Layout layout : List.of(Layout.ofNodes(2), Layout.ofNodes(16), evenNodes(8, 4))) {
      for (Operation operation : Operation.values()) {
        if (operation != Operation.BARRIER
            && algorithm.recipe().supports(operation, layout, false)) {
          Cost cost = algorithm.recipe().cost(operation, layout);
          List<Schedule> schedules = schedules(algorithm, operation, layout, 1, 0);
          double sent = 0;
          double[] crossing = new double[layout.nodes()];
          for (int rank = 0; rank < layout.size(); rank++) {
            int node = layout.nodeOf(rank);
            Schedule schedule = schedules.get(rank);
            sent = Math.max(sent, traffic(operation, layout, schedule, peer -> true));
            crossing[node] +=
                traffic(operation, layout, schedule, peer -> layout.nodeOf(peer) != node);
          }
          String name = operation + " on " + layout.size();
          assertThat(cost.sent()).as(name).isCloseTo(sent, within(1e-9));
          assertThat(cost.crossing())
              .as(name)
              .isCloseTo(Arrays.stream(crossing).max().orElseThrow(), within(1e-9));
        }
      }
    }
  }

  /** Returns what a rank sends, or in a collective that gathers at a root what it receives. */
  private static double traffic(
      Operation operation, Layout layout, Schedule schedule, IntPredicate counts) {
    boolean inward = operation == Operation.REDUCE || operation == Operation.GATHER;
    double chunks = 0;
    for (Schedule.Channel channel : schedule.channels()) {
      for (Schedule.Step step : channel.steps()) {
        for (Schedule.Operand operand : inward ? step.sources() : step.destinations()) {
          chunks +=
              operand instanceof Peer peer && counts.test(peer.rank()) ? step.chunks().size() : 0;
        }
      }
    }
    int parts = operation.partsInput() || operation.partsOutput() ? layout.size() : 1;
    return chunks / parts / schedule.chunksPerPart();
  }

  private static void verifyAll(Algorithm algorithm, Layout layout, int lanes, int root) {
    for (Operation operation : Operation.values()) {
      if (algorithm.recipe().supports(operation, layout, false)) {
        verify(algorithm, operation, layout, lanes, root);
      }
    }
  }

  private static void verify(
      Algorithm algorithm, Operation operation, Layout layout, int lanes, int root) {
    Claim claim = new Claim(operation, root, algorithm.recipe().supports(operation, layout, true));
    assertThatCode(
            () -> Verifier.verify(claim, schedules(algorithm, operation, layout, lanes, root)))
        .as("%s on %d ranks in %d nodes, %d lanes", claim, layout.size(), layout.nodes(), lanes)
        .doesNotThrowAnyException();
  }

  private static List<Schedule> schedules(
      Algorithm algorithm, Operation operation, Layout layout, int lanes, int root) {
    return IntStream.range(0, layout.size())
        .mapToObj(rank -> algorithm.schedule(operation, layout, lanes, rank, root))
        .toList();
  }

  private static Layout evenNodes(int nodes, int perNode) {
    return Layout.ofNodes(IntStream.range(0, nodes).map(node -> perNode).toArray());
  }

  /** Deals the ranks to nodes at random, and gives each node one to three orders of its own. */
  private static Layout shuffled(int ranks, Random random) {
    List<Integer> left = new ArrayList<>(IntStream.range(0, ranks).boxed().toList());
    Collections.shuffle(left, random);
    List<List<int[]>> nodes = new ArrayList<>();
    int fewest = 1 + random.nextInt(3);
    while (!left.isEmpty()) {
      int wanted = fewest + random.nextInt(5);
      List<Integer> members = left.subList(0, left.size() < wanted + fewest ? left.size() : wanted);
      List<int[]> orders = new ArrayList<>();
      for (int order = random.nextInt(3); order >= 0; order--) {
        Collections.shuffle(members, random);
        orders.add(members.stream().mapToInt(Integer::intValue).toArray());
      }
      nodes.add(orders);
      members.clear();
    }
    return new Layout(nodes);
  }
}
