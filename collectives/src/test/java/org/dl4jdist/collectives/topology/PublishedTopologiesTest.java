package org.dl4jdist.collectives.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real servers' files. The expected figures are those of the README beside them. */
class PublishedTopologiesTest {
  private static final Path FOLDER =
      Path.of(System.getProperty("project.root", ".."), "..", "shared", "topologies");

  @BeforeEach
  void needsTheFiles() {
    assumeTrue(Files.isDirectory(FOLDER), "../shared/topologies is not beside the repository");
  }

  @ParameterizedTest
  @CsvSource({
    // file, GPUs, NICs, ports, NUMA nodes, CPUs in each, switches, links of a GPU
    "azure-ndv4.xml,            8, 8,  8, 4, 24,  4,  0",
    "azure-ndv5.xml,            8, 8,  8, 2, 48,  8,  0",
    "aws-p4d.xml,               8, 4,  4, 2, 48,  4,  0",
    "dgx-a100.xml,              8, 8,  8, 4, 32, 12,  0",
    "b200-vm.xml,               8, 3, 13, 2, 44,  0, 18",
    "b200-vm-peer-links.xml,    8, 3, 13, 2, 44,  0, 18",
    "amd-rome-xgmi.xml,         8, 4,  4, 4, 64, 20,  3",
    "rtx3090-pcie.xml,          8, 1,  1, 2, 32,  2,  0",
    "v100-cube-mesh.smi.txt,    8, 1,  1, 2, 24,   ,  6",
    "asus-esc8000a.smi.txt,     4, 4,  4, 2, 32,   ,  0",
    "threadripper-wrx90.smi.txt,2, 2,  2, 1, 24,   ,  0"
  })
  void hasTheStatedCountsAndSoundRings(
      String file,
      int gpus,
      int nics,
      int ports,
      int nodes,
      int cpus,
      Integer switches,
      int links) {
    Topology topology = read(file);
    assertThat(topology.gpus()).hasSize(gpus).extracting(Gpu::nvlinks).containsOnly(links);
    assertThat(topology.nics()).isEqualTo(nics);
    assertThat(topology.ports()).hasSize(ports);
    assertThat(topology.numaNodes()).hasSize(nodes).extracting(NumaNode::cpus).containsOnly(cpus);
    if (switches != null) {
      assertThat(topology.switches()).isEqualTo(switches);
    }
    RingsTest.assertSound(topology, Rings.within(topology.gpus()));
    RingsTest.assertSound(
        topology, Rings.across(topology.gpus(), topology.ports(), Rings.CrossNic.IF_FASTER));
    Topology again = Topology.parse(topology.toXml());
    assertThat(again.gpus()).isEqualTo(topology.gpus());
    assertThat(again.ports()).isEqualTo(topology.ports());
    assertThat(again.numaNodes()).isEqualTo(topology.numaNodes());
  }

  @Test
  void theCubeMeshsRingsUseAllSixNvlinksOfEachGpuAndNothingElse() {
    RingsTest.assertUsesEveryNvlink(read("v100-cube-mesh.smi.txt"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"v100-cube-mesh", "asus-esc8000a", "threadripper-wrx90"})
  void everyCellOfAMatrixComesBack(String name) throws IOException {
    ReadersTest.assertReproduces(Files.readString(FOLDER.resolve(name + ".smi.txt")));
  }

  @Test
  void linksToEachPeerThroughASwitchAreTheSameEighteen() {
    assertThat(Rings.within(read("b200-vm-peer-links.xml").gpus()))
        .isEqualTo(Rings.within(read("b200-vm.xml").gpus()))
        .extracting(rings -> rings.rings().size())
        .isEqualTo(18);
  }

  @Test
  void eachGpuOfADgxGetsTheNicOnItsOwnSwitch() {
    Topology dgx = read("dgx-a100.xml");
    assertThat(dgx.gpus().stream().map(dgx::nearestPort)).doesNotHaveDuplicates();
    assertThat(dgx.gpus())
        .allMatch(gpu -> Topology.path(gpu, dgx.nearestPort(gpu).orElseThrow()) == PathType.PIX);
    assertThat(dgx.gpus().subList(0, 3).stream().map(gpu -> Topology.path(dgx.gpus().get(0), gpu)))
        .containsExactly(PathType.LOC, PathType.PXB, PathType.SYS);
  }

  @Test
  void thePcieServerGetsTheOneRingThatNcclFound() {
    assertThat(Rings.within(read("rtx3090-pcie.xml").gpus()).rings())
        .extracting(Rings.Ring::gpus)
        .containsExactly(List.of(0, 1, 2, 3, 4, 5, 6, 7));
  }

  @Test
  void aGraphFileIsRefusedAsSuch() {
    assertThatThrownBy(() -> read("rtx3090-pcie.graph.xml"))
        .hasMessageContainingAll("rtx3090-pcie.graph.xml: line 1", "graph file");
  }

  private static Topology read(String file) {
    return Topology.read(FOLDER.resolve(file));
  }
}
