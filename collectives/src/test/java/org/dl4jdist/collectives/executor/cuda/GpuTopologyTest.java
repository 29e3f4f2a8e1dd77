package org.dl4jdist.collectives.executor.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.dl4jdist.collectives.Device;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.ReduceOp;
import org.dl4jdist.collectives.algorithm.Place;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.conformance.Case;
import org.dl4jdist.collectives.cuda.Cuda;
import org.dl4jdist.collectives.cuda.OnStandIn;
import org.dl4jdist.collectives.cuda.StandIn;
import org.dl4jdist.collectives.engine.Ranks;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.Rings;
import org.dl4jdist.collectives.topology.Topology;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Which GPUs touch each other's memory, as the driver sees it. */
@ExtendWith(OnStandIn.class)
class GpuTopologyTest {
  private static final Path V100 =
      Path.of(System.getProperty("project.root"), "../shared/topologies/v100-cube-mesh.smi.txt");

  @Test
  void eightGpusOfTheV100CubeMeshConnectOnlyAlongTheRingsThatWereFound() throws IOException {
    assumeTrue(Files.exists(V100), "../shared/topologies is not beside the repository");
    Topology machine = Topology.read(V100);
    List<Rings.Ring> rings = Rings.within(machine.gpus()).rings();
    Set<String> edges = new TreeSet<>();
    for (Rings.Ring ring : rings) {
      for (int i = 0; i < ring.gpus().size(); i++) {
        Gpu from = machine.gpus().get(ring.gpus().get(i));
        Gpu to = machine.gpus().get(ring.gpus().get((i + 1) % ring.gpus().size()));
        assertThat(from.nvlinksTo(to)).isPositive();
        edges.add(from.index() + ">" + to.index());
      }
    }
    Ranks ranks =
        OnGpu.ranks(8)
            .with("NCCL_ALGO", "Ring")
            .with("NCCL_MIN_NCHANNELS", rings.size())
            .with("NCCL_MAX_NCHANNELS", rings.size());
    assertThat(accessedPairs(machine, ranks, Operation.ALL_REDUCE)).hasSize(32).isEqualTo(edges);
  }

  @Test
  void p2pLevelSendsFartherPairsThroughTheHost() throws IOException {
    // Of its first five GPUs, 0 to 3 are fully joined, and 4 has NVLinks only to 0.
    Topology machine = Topology.builtIn("cube-mesh").orElseThrow();
    Ranks ranks = OnGpu.ranks(5).with("NCCL_ALGO", "Pairwise").with("NCCL_MAX_NCHANNELS", 1);
    assertThat(accessedPairs(machine, ranks.with("NCCL_P2P_LEVEL", "NVL"), Operation.ALL_TO_ALL))
        .hasSize(14)
        .filteredOn(pair -> pair.contains("4"))
        .containsExactly("0>4", "4>0");
    assertThat(accessedPairs(machine, ranks.with("NCCL_P2P_LEVEL", "LOC"), Operation.ALL_TO_ALL))
        .isEmpty();
  }

  @Test
  void aConnectionBetweenNodesAsksForThePortOfItsRing() {
    Topology machine = Topology.builtIn("nvswitch").orElseThrow();
    List<Place> places = new ArrayList<>();
    for (String node : List.of("a", "b")) {
      machine
          .gpus()
          .forEach(g -> places.add(new Place(node, true, -1, g.busId(), machine.toXml())));
    }
    Settings settings = Settings.from(Map.of("NCCL_CROSS_NIC", "0"));
    List<String> ports = new ArrayList<>();
    for (int rank = 0; rank < machine.gpus().size(); rank++) {
      Planner planner = new Planner(places, rank, settings);
      NearCards cards = new NearCards(Cuda.gpu(Device.cuda(rank)), settings);
      cards.follow(planner);
      for (boolean sending : List.of(true, false)) {
        if (planner.port(1, sending).isPresent()) {
          ports.add(cards.forLink(1, sending, true).nearestPort().orElseThrow());
        }
      }
    }
    assertThat(ports).hasSize(2).containsOnly(ports.get(0));
  }

  private static Set<String> accessedPairs(Topology machine, Ranks ranks, Operation operation)
      throws IOException {
    String xml = machine.toXml();
    for (Gpu gpu : machine.gpus()) {
      xml = xml.replace(gpu.busId(), Cuda.gpu(Device.cuda(gpu.index())).busId());
    }
    Path file = Files.writeString(Files.createTempFile("topology", ".xml"), xml);
    try {
      StandIn.takeAccessedPairs();
      OnGpu.check(
          ranks.with("NCCL_TOPO_FILE", file),
          List.of(new Case(operation, ElementType.FLOAT32, ReduceOp.SUM, 4099, false, false, 0)));
      return StandIn.takeAccessedPairs();
    } finally {
      Files.delete(file);
    }
  }
}
