package org.dl4jdist.collectives.algorithm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.dl4jdist.collectives.Operation.ALL_GATHER;
import static org.dl4jdist.collectives.Operation.ALL_REDUCE;
import static org.dl4jdist.collectives.Operation.ALL_TO_ALL;
import static org.dl4jdist.collectives.Operation.BROADCAST;
import static org.dl4jdist.collectives.Operation.GATHER;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.PathType;
import org.dl4jdist.collectives.topology.Port;
import org.dl4jdist.collectives.topology.Topology;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PlannerTest {
  private static final long GIB = 1L << 30;

  @Test
  void allRanksChooseAlikeAndTheirPlansFitTogether() {
    List<Place> unevenGpus = gpus("cube-mesh", 2).subList(0, 13);
    for (List<Place> places :
        List.of(hosts(1), hosts(5), hosts(3, 1, 2), gpus("pcie", 1), unevenGpus)) {
      List<Planner> planners =
          IntStream.range(0, places.size())
              .mapToObj(rank -> new Planner(places, rank, Settings.defaults()))
              .toList();
      int root = places.size() / 2;
      for (Operation operation : Operation.values()) {
        for (long bytes :
            operation.isPointToPoint() ? new long[0] : new long[] {0, 100_000, 8 * GIB}) {
          List<Plan> plans =
              planners.stream().map(each -> each.plan(operation, bytes, root, true)).toList();
          assertThat(plans).extracting(Plan::choice).containsOnly(plans.get(0).choice());
          Verifier.verify(
              new Verifier.Claim(operation, root, true),
              plans.stream().map(Plan::schedule).toList());
        }
      }
    }
  }

  @Test
  void onTheHostASmallAllReduceTakesOneHopAndALargeOneMovesTheLeast() {
    Planner planner = planner(hosts(2), Map.of());
    assertThat(planner.choose(ALL_REDUCE, 8, false).algorithm()).isEqualTo(Algorithm.ONE_SHOT);
    Choice large = planner.choose(ALL_REDUCE, GIB, false);
    assertThat(large.algorithm()).isEqualTo(Algorithm.RING);
    assertThat(large.channels()).isEqualTo(1);
  }

  @Test
  void overSocketsOneHopPaysForLargerArrays() {
    Place place = Place.onHost("a", Settings.from(Map.of("NCCL_SHM_DISABLE", "1")));
    assertThat(
            planner(List.of(place, place), Map.of()).choose(ALL_REDUCE, 65_536, false).algorithm())
        .isEqualTo(Algorithm.ONE_SHOT);
    assertThat(planner(hosts(2), Map.of()).choose(ALL_REDUCE, 65_536, false).algorithm())
        .isEqualTo(Algorithm.RING);
  }

  @Test
  void onGpusSmallCallsUseLowLatencyAndLargeOnesEveryRing() {
    Planner planner = planner(gpus("cube-mesh", 1), Map.of());
    assertThat(planner.choose(ALL_REDUCE, 1024, false).protocol()).isEqualTo(Protocol.LL);
    Choice large = planner.choose(ALL_REDUCE, GIB, false);
    assertThat(large.algorithm()).isEqualTo(Algorithm.RING);
    assertThat(large.protocol()).isEqualTo(Protocol.SIMPLE);
    assertThat(large.channels() % 6).isZero();
  }

  @Test
  void aRingScheduleFollowsTheNvlinksHoweverRanksAreDealtToGpus() {
    Topology machine = Topology.builtIn("cube-mesh").orElseThrow();
    List<Place> places = new ArrayList<>(gpus("cube-mesh", 1));
    Collections.swap(places, 1, 6);
    for (int rank = 0; rank < 8; rank++) {
      String own = places.get(rank).gpu();
      Schedule schedule =
          new Planner(places, rank, Settings.defaults()).plan(ALL_REDUCE, GIB, 0, false).schedule();
      assertThat(peers(schedule))
          .isNotEmpty()
          .allMatch(peer -> machine.path(own, places.get(peer).gpu()) == PathType.NVL);
    }
  }

  @Test
  void aThousandRanksNeverTakeARingForASmallCall() {
    Planner planner = planner(gpus("nvswitch", 128), Map.of());
    assertThat(planner.choose(ALL_REDUCE, 1024, false).algorithm())
        .isIn(Algorithm.RECURSIVE_DOUBLING, Algorithm.TREE);
    assertThat(planner.choose(ALL_TO_ALL, 4096, false).algorithm()).isEqualTo(Algorithm.BRUCK);
    assertThat(planner.choose(ALL_TO_ALL, 4096, true).algorithm()).isEqualTo(Algorithm.PAIRWISE);
    assertThat(planner.plan(ALL_REDUCE, 8 * GIB, 0, false).schedule().channels()).isNotEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void ncclAlgoForcesEachAlgorithm(Algorithm algorithm) {
    boolean exchanges = algorithm == Algorithm.BRUCK || algorithm == Algorithm.PAIRWISE;
    Planner planner = planner(hosts(2, 2), Map.of("NCCL_ALGO", algorithm.label()));
    Choice choice = planner.choose(exchanges ? ALL_TO_ALL : ALL_REDUCE, 4096, false);
    assertThat(choice.algorithm()).isEqualTo(algorithm);
    assertThat(choice.reason()).contains("limited by NCCL_ALGO");
  }

  @Test
  void ncclAlgoAppliesToEachCollectiveAndYieldsWhereItCannot() {
    Planner planner = planner(hosts(4), Map.of("NCCL_ALGO", "ring;allreduce:tree"));
    assertThat(planner.choose(ALL_REDUCE, 8, false).algorithm()).isEqualTo(Algorithm.TREE);
    assertThat(planner.choose(ALL_GATHER, 8, false).algorithm()).isEqualTo(Algorithm.RING);
    assertThat(planner.choose(GATHER, 8, false).reason()).contains("NCCL_ALGO allows none");
  }

  @Test
  void ncclProtoBindsGpusOnly() {
    Map<String, String> forced = Map.of("NCCL_PROTO", "LL");
    assertThat(planner(gpus("pcie", 1), forced).choose(ALL_REDUCE, GIB, false).protocol())
        .isEqualTo(Protocol.LL);
    assertThat(planner(hosts(2), forced).choose(ALL_REDUCE, 8, false).protocol())
        .isEqualTo(Protocol.SIMPLE);
  }

  @Test
  void channelsStayWithinTheirBounds() {
    assertThat(
            planner(hosts(2), Map.of("NCCL_MIN_NCHANNELS", "3"))
                .plan(ALL_REDUCE, 8, 0, false)
                .schedule()
                .channels())
        .hasSize(3);
    Map<String, String> conflicting = Map.of("NCCL_MIN_NCHANNELS", "8", "NCCL_MAX_NCHANNELS", "2");
    assertThat(planner(gpus("nvswitch", 1), conflicting).choose(ALL_REDUCE, GIB, false).channels())
        .isEqualTo(2);
  }

  @Test
  void withCrossNicOffARingEntersAndLeavesByOnePort() {
    List<Place> places = gpus("nvswitch", 2);
    Settings settings = Settings.from(Map.of("NCCL_CROSS_NIC", "0"));
    List<Port> ports = new ArrayList<>();
    for (int rank = 0; rank < 8; rank++) {
      Planner planner = new Planner(places, rank, settings);
      planner.port(1, true).ifPresent(ports::add);
      planner.port(1, false).ifPresent(ports::add);
    }
    assertThat(ports).hasSize(2).containsOnly(ports.get(0));
  }

  @Test
  void plansAndSchedulesAreMadeOnce() {
    Planner planner = planner(hosts(3), Map.of("NCCL_ALGO", "ring"));
    Plan plan = planner.plan(BROADCAST, 1000, 1, false);
    assertThat(planner.plan(BROADCAST, 1024, 1, false)).isSameAs(plan);
    assertThat(planner.plan(BROADCAST, Long.MAX_VALUE, 1, false).schedule())
        .isSameAs(plan.schedule());
    assertThat(planner.plan(BROADCAST, 1000, 2, false).schedule()).isNotEqualTo(plan.schedule());
  }

  @Test
  void aSplitPlansAsIfItsRanksWereAlone() {
    List<Place> places = hosts(2, 2);
    Settings settings = Settings.defaults();
    Planner alone = new Planner(List.of(places.get(3), places.get(0), places.get(2)), 2, settings);
    assertThat(new Planner(places, 2, settings).split(3, 0, 2).plan(ALL_REDUCE, GIB, 0, false))
        .isEqualTo(alone.plan(ALL_REDUCE, GIB, 0, false));
  }

  @Test
  void theHostRingCrossesBetweenNumaNodesOnlyTwice() {
    List<Place> places =
        IntStream.range(0, 6).mapToObj(rank -> new Place("a", true, rank % 2, "", "")).toList();
    assertThat(Site.of(places, Settings.defaults()).layout().ring(0))
        .containsExactly(0, 2, 4, 1, 3, 5);
  }

  @Test
  void gpusThatNoTopologyKnowsOrThatRanksShareKeepRankOrder() {
    Place known = gpus("cube-mesh", 1).get(5);
    for (Place other : List.of(known, new Place(known.node(), true, -1, "0000:99:00.0", ""))) {
      assertThat(Site.of(List.of(known, other), Settings.defaults()).layout().ring(0))
          .containsExactly(0, 1);
    }
  }

  @Test
  void aPlaceSurvivesTheWire() {
    Place place = gpus("pcie", 1).get(3);
    assertThat(Place.decode(place.encode())).isEqualTo(place);
  }

  @Test
  void ncclDebugShowsTheRingAndEachChoiceOnce(@TempDir Path folder) throws IOException {
    Path log = folder.resolve("log");
    Planner planner =
        planner(hosts(2), Map.of("NCCL_DEBUG", "INFO", "NCCL_DEBUG_FILE", log.toString()));
    planner.plan(ALL_REDUCE, 8, 0, false);
    planner.plan(ALL_REDUCE, 8, 0, false);
    assertThat(Files.readString(log))
        .contains("ring 0: [0, 1]")
        .containsOnlyOnce("all_reduce of up to 8 bytes on 2 ranks: OneShot, Simple, 1 channel");
  }

  private static Stream<Integer> peers(Schedule schedule) {
    return schedule.channels().stream()
        .flatMap(channel -> channel.steps().stream())
        .flatMap(step -> step.destinations().stream())
        .filter(Peer.class::isInstance)
        .map(peer -> ((Peer) peer).rank());
  }

  private static Planner planner(List<Place> places, Map<String, String> environment) {
    return new Planner(places, 0, Settings.from(environment));
  }

  private static List<Place> hosts(int... ranksPerNode) {
    List<Place> places = new ArrayList<>();
    for (int node = 0; node < ranksPerNode.length; node++) {
      places.addAll(
          Collections.nCopies(ranksPerNode[node], new Place("node" + node, true, -1, "", "")));
    }
    return places;
  }

  private static List<Place> gpus(String machine, int nodes) {
    Topology topology = Topology.builtIn(machine).orElseThrow();
    String xml = topology.toXml();
    List<Place> places = new ArrayList<>();
    for (int node = 0; node < nodes; node++) {
      for (Gpu gpu : topology.gpus()) {
        places.add(new Place("node" + node, true, -1, gpu.busId(), xml));
      }
    }
    return places;
  }
}
