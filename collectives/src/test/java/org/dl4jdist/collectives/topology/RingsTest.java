package org.dl4jdist.collectives.topology;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.topology.Rings.CrossNic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RingsTest {
  @Test
  void theBuiltInCubeMeshsRingsUseEveryNvlink() {
    assertUsesEveryNvlink(machine("cube-mesh"));
  }

  @ParameterizedTest
  @CsvSource({"nvswitch, 360, 384", "cube-mesh, 120, 48", "pcie, 10, 10"})
  void theRingsReachTheMachinesBottleneck(String name, double within, double across) {
    Topology topology = machine(name);
    assertThat(Rings.within(topology.gpus()).total()).isEqualTo(within);
    for (CrossNic crossNic : CrossNic.values()) {
      Rings rings = Rings.across(topology.gpus(), topology.ports(), crossNic);
      assertSound(topology, rings);
      assertThat(rings.total())
          .isBetween(crossNic == CrossNic.NEVER ? across / 2 : across * 0.9, across);
      assertThat(rings.rings())
          .allMatch(ring -> crossNic != CrossNic.NEVER || ring.entry().equals(ring.exit()));
    }
  }

  @Test
  void nv18BetweenAllPairsIsEighteenLinksIntoASwitch() {
    Topology topology = Topology.parse(uniform(8, "NV18"));
    assertThat(topology.gpus()).extracting(Gpu::switchLinks).containsOnly(18);
    assertThat(topology.gpus()).extracting(Gpu::nvlinks).containsOnly(18);
    assertThat(Rings.within(topology.gpus()).rings()).hasSize(18);
    assertThat(Rings.allPairsBandwidth(topology.gpus())).isBetween(359.9, 360.1);
  }

  @Test
  void nv6BetweenFourGpusIsSixLinksToEachPeer() {
    Topology topology = Topology.parse(uniform(4, "NV6"));
    assertThat(topology.gpus()).extracting(Gpu::switchLinks).containsOnly(0);
    assertUsesEveryNvlink(topology);
  }

  @Test
  void anyTwoOrThreeGpusOfACubeMeshHaveARing() {
    List<Gpu> all = machine("cube-mesh").gpus();
    for (int subset = 1; subset < 256; subset++) {
      int chosen = subset;
      List<Gpu> gpus = all.stream().filter(gpu -> (chosen >> gpu.index() & 1) == 1).toList();
      if (gpus.size() <= 3) {
        assertThat(Rings.within(gpus).rings())
            .isNotEmpty()
            .allMatch(ring -> ring.gpus().equals(ring.gpus().stream().distinct().toList()))
            .allMatch(ring -> ring.gpus().size() == gpus.size());
      }
    }
  }

  @Test
  void oneGpuReachesTheNetworkThroughItsNearestPort() {
    Topology topology = machine("nvswitch");
    Gpu gpu = topology.gpus().get(5);
    assertThat(Rings.across(List.of(gpu), topology.ports(), CrossNic.IF_FASTER).rings())
        .containsExactly(
            new Rings.Ring(List.of(5), topology.nearestPort(gpu), topology.nearestPort(gpu)));
  }

  @Test
  void theLargestMachineAllowedGetsARing() {
    Topology topology = Topology.parse(uniform(Topology.MAX_GPUS, "SYS"));
    assertSound(topology, Rings.within(topology.gpus()));
  }

  static void assertSound(Topology topology, Rings rings) {
    List<Integer> all = topology.gpus().stream().map(Gpu::index).toList();
    assertThat(rings.bandwidth()).isPositive().isFinite();
    assertThat(rings.rings())
        .isNotEmpty()
        .allSatisfy(ring -> assertThat(ring.gpus()).containsExactlyInAnyOrderElementsOf(all));
  }

  /** Each direction of each NVLink carries exactly one ring, and no ring takes any other path. */
  static void assertUsesEveryNvlink(Topology topology) {
    List<Gpu> gpus = topology.gpus();
    Map<List<Integer>, Integer> uses = new HashMap<>();
    Rings rings = Rings.within(gpus);
    assertSound(topology, rings);
    for (Rings.Ring ring : rings.rings()) {
      for (int i = 0; i < gpus.size(); i++) {
        uses.merge(
            List.of(ring.gpus().get(i), ring.gpus().get((i + 1) % gpus.size())), 1, Integer::sum);
      }
    }
    for (Gpu from : gpus) {
      for (Gpu to : gpus) {
        assertThat(uses.getOrDefault(List.of(from.index(), to.index()), 0))
            .as("%s to %s", from.name(), to.name())
            .isEqualTo(from.nvlinksTo(to));
      }
    }
  }

  static String uniform(int gpus, String cell) {
    StringBuilder matrix = new StringBuilder();
    matrix.append(
        IntStream.range(0, gpus).mapToObj(gpu -> "\tGPU" + gpu).collect(Collectors.joining()));
    for (int row = 0; row < gpus; row++) {
      matrix.append("\nGPU").append(row);
      for (int column = 0; column < gpus; column++) {
        matrix.append('\t').append(row == column ? " X " : cell);
      }
    }
    return matrix.toString();
  }

  private static Topology machine(String name) {
    return Topology.builtIn(name).orElseThrow();
  }
}
