package org.dl4jdist.collectives.topology;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.sun.jna.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.settings.Settings;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DetectionTest {
  private static final String SWITCH = "pci0000:00/0000:00:01.0/0000:01:00.0/";

  @TempDir Path root;

  @BeforeEach
  void makeSysfs() throws IOException {
    assumeFalse(Platform.isWindows(), "the names in sysfs contain colons");
    write("devices/system/node/node0/cpumap", "00000000,0000000f");
    write("devices/system/node/node1/cpumap", "00000003,000000f0");
    write("devices/system/node/online", "0-1");
    device(SWITCH + "0000:02:00.0/0000:03:00.0", "0x030200", "0x10de", 0);
    Path adapter = device(SWITCH + "0000:02:01.0/0000:04:00.0", "0x020700", "0x15b3", 0);
    write(adapter + "/infiniband/mlx5_0/ports/1/state", "4: ACTIVE");
    write(adapter + "/infiniband/mlx5_0/ports/1/rate", "200 Gb/sec (4X HDR)");
    write(adapter + "/infiniband/mlx5_0/ports/2/state", "1: DOWN");
    device(SWITCH + "0000:02:02.0/0000:05:00.0/0000:06:00.0/0000:07:00.0", "0x030200", "0x10de", 0);
    device("pci0000:00/0000:00:02.0/0000:0a:00.0", "0x030200", "0x10de", 0);
    device("pci0000:00/0000:00:1c.0/0000:0b:00.0", "0x030000", "0x1a03", 0);
    device("pci0000:40/0000:40:01.0/0000:41:00.0", "0x030000", "0x10de", 0);
    write("devices/pci0000:40/0000:40:01.0/max_link_width", "8");
    device("pci0000:80/0000:80:01.0/0000:81:00.0", "0x030200", "0x10de", 1);
    Path ethernet = device("pci0000:80/0000:80:03.0", "0x020000", "0x1af4", 1);
    write(ethernet + "/virtio2/net/eth0/speed", "-1");
  }

  @Test
  void sysfsGivesTheTreeWithoutTheConsolesDisplay() {
    Topology topology = detect(Map.of(), List.of());
    List<Gpu> gpus = topology.gpus();
    assertThat(gpus.stream().map(gpu -> Topology.path(gpus.get(0), gpu)))
        .containsExactly(PathType.LOC, PathType.PXB, PathType.PHB, PathType.NODE, PathType.SYS);
    assertThat(topology.switches()).isEqualTo(2);
    assertThat(topology.numaNodes())
        .extracting(NumaNode::cpuList)
        .containsExactly("0-3", "4-7,32-33");
    assertThat(gpus.get(3).seat().links()).extracting(Seat.Link::bandwidth).containsExactly(12.0);
    assertThat(topology.portsNear(gpus.get(4)))
        .extracting(Port::name)
        .containsExactly("eth0", "mlx5_0");
    Port adapter = topology.nearestPort(gpus.get(0)).orElseThrow();
    assertThat(adapter.bandwidth()).isEqualTo(25);
    assertThat(Topology.path(gpus.get(0), adapter)).isEqualTo(PathType.PIX);
  }

  @Test
  void nvmlAddsNvlinksAndDecidesWhichGpusCount() {
    Topology topology = detect(Map.of(), Nvml.gpus(new FakeNvml()));
    assertThat(topology.gpus())
        .extracting(Gpu::busId)
        .containsExactly("0000:03:00.0", "0000:81:00.0", "0001:ca:00.0");
    assertThat(topology.gpus().get(0).directLinksTo(topology.gpus().get(1))).isEqualTo(2);
    assertThat(topology.gpus()).extracting(Gpu::switchLinks).containsExactly(0, 0, 3);
    assertThat(topology.path("0000:03:00.0", "00000000:81:00.0")).isEqualTo(PathType.NVL);
    assertThat(topology.toXml()).contains("sm=\"86\"");
  }

  @Test
  void aHintFileReplacesSysfsAndNvmlCompletesIt() throws IOException {
    Path file =
        write(
            "hint.xml",
            """
            <system><cpu numaid="5"><pci busid="ffff:ff:01.0" class="0x060400">
              <pci busid="0000:03:00.0" class="0x030200"/><pci busid="0000:81:00.0" class="0x030200"/>
            </pci></cpu></system>
            """);
    Topology topology =
        detect(Map.of("NCCL_TOPO_FILE", file.toString()), Nvml.gpus(new FakeNvml()));
    assertThat(topology.numaNodes()).extracting(NumaNode::id).containsExactly(5);
    assertThat(topology.gpus()).extracting(Gpu::nvlinks).containsExactly(2, 2, 3);
  }

  @Test
  void aBadTopoFileIsNamedWithItsLine() throws IOException {
    Path file = write("bad.xml", "<system>\n<cpu numaid=\"one\"/></system>");
    assertThatThrownBy(() -> detect(Map.of("NCCL_TOPO_FILE", file.toString()), List.of()))
        .hasMessageContaining("bad.xml: line 2");
  }

  @Test
  void theDumpReadsBackAsTheSameMachine() {
    Path dump = root.resolve("dump.xml");
    Topology topology =
        detect(Map.of("NCCL_TOPO_DUMP_FILE", dump.toString()), Nvml.gpus(new FakeNvml()));
    assertThat(Topology.read(dump).gpus()).isEqualTo(topology.gpus());
    assertThat(Topology.read(dump).ports()).isEqualTo(topology.ports());
  }

  @Test
  void withoutSysfsThereIsOneEmptyNumaNode() {
    Topology topology =
        Detection.run(Settings.defaults(), new Sysfs(root.resolve("none")), List.of());
    assertThat(topology.numaNodes()).hasSize(1);
    assertThat(topology.gpus()).isEmpty();
  }

  @Test
  void aProcessHasANumaNodeOnlyIfItIsConfinedToOne() throws IOException {
    Sysfs sysfs = new Sysfs(root);
    assertThat(sysfs.numaNodeOfProcess(write("status", "Name:\tjava\nCpus_allowed:\t1,00000030")))
        .isEqualTo(1);
    assertThat(sysfs.numaNodeOfProcess(write("status", "Cpus_allowed:\tff"))).isEqualTo(-1);
    assertThat(sysfs.numaNodeOfProcess(root.resolve("none"))).isEqualTo(-1);
  }

  private Topology detect(Map<String, String> environment, List<Nvml.Device> devices) {
    return Detection.run(Settings.from(environment), new Sysfs(root), devices);
  }

  /** Makes a device, and a bridge for each directory between it and its host bridge. */
  private Path device(String path, String pciClass, String vendor, int numaNode)
      throws IOException {
    Path device = Path.of("devices", path);
    for (Path each = device; each.getNameCount() > 2; each = each.getParent()) {
      write(each + "/class", each.equals(device) ? pciClass : Element.SWITCH_CLASS);
      write(each + "/vendor", vendor);
      write(each + "/numa_node", Integer.toString(numaNode));
      write(each + "/max_link_speed", "16.0 GT/s PCIe");
      write(each + "/max_link_width", "16");
      Path link =
          Files.createDirectories(root.resolve("bus/pci/devices")).resolve(each.getFileName());
      Files.deleteIfExists(link);
      Files.createSymbolicLink(link, Path.of("../../..").resolve(each));
    }
    return device;
  }

  private Path write(String path, String content) throws IOException {
    Path file = root.resolve(path);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, content + "\n");
  }

  /** GPUs 0 and 1 have two links to each other. GPU 2, which sysfs lacks, has three to a switch. */
  private static final class FakeNvml implements Nvml.Api {
    private static final int NOT_SUPPORTED = 3;
    private static final List<String> BUS_IDS =
        List.of("00000000:03:00.0", "00000000:81:00.0", "00000001:CA:00.0");

    @Override
    public int nvmlInit_v2() {
      return 0;
    }

    @Override
    public int nvmlShutdown() {
      return 0;
    }

    @Override
    public int nvmlDeviceGetCount_v2(int[] count) {
      count[0] = BUS_IDS.size();
      return 0;
    }

    @Override
    public int nvmlDeviceGetHandleByIndex_v2(int index, long[] device) {
      device[0] = index;
      return 0;
    }

    @Override
    public int nvmlDeviceGetPciInfo_v3(long device, byte[] pciInfo) {
      byte[] text = BUS_IDS.get((int) device).getBytes(US_ASCII);
      System.arraycopy(text, 0, pciInfo, Nvml.BUS_ID_OFFSET, text.length);
      return 0;
    }

    @Override
    public int nvmlDeviceGetCudaComputeCapability(long device, int[] major, int[] minor) {
      major[0] = 8;
      minor[0] = 6;
      return 0;
    }

    @Override
    public int nvmlDeviceGetNvLinkState(long device, int link, int[] state) {
      state[0] = device == 2 || link != 1 ? 1 : 0;
      return link < 3 ? 0 : NOT_SUPPORTED;
    }

    @Override
    public int nvmlDeviceGetNvLinkRemotePciInfo_v2(long device, int link, byte[] pciInfo) {
      return device == 2 ? NOT_SUPPORTED : nvmlDeviceGetPciInfo_v3(1 - device, pciInfo);
    }
  }
}
