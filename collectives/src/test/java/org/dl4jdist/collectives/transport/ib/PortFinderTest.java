package org.dl4jdist.collectives.transport.ib;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.NameFilter;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The choice of device, port and GID, on sample sysfs trees. */
class PortFinderTest {
  private static final String LINK_LOCAL = "fe80:0000:0000:0000:0e42:a1ff:fe00:0001";
  private static final String IPV4 = "0000:0000:0000:0000:0000:ffff:c000:0201";
  private static final String IPV4_LINK_LOCAL = "0000:0000:0000:0000:0000:ffff:a9fe:0001";
  private static final String IPV6 = "2001:0db8:0000:0000:0000:0000:0000:0001";
  private static final String UNUSED = "0000:0000:0000:0000:0000:0000:0000:0000";
  private static final String V1 = "IB/RoCE v1";
  private static final String V2 = "RoCE v2";

  @TempDir Path sysfs;

  @Test
  void roceTakesARoutableVersionTwoAddress() throws IOException {
    roce("a", LINK_LOCAL, V1, LINK_LOCAL, V2, IPV6, V2, UNUSED, "", IPV4, V1, IPV4, V2, IPV4, V2);
    roce("b", LINK_LOCAL, V2, IPV4_LINK_LOCAL, V2, IPV6, V2);
    roce("c", IPV4, V1, LINK_LOCAL, V2);
    roce("d", LINK_LOCAL, V1, IPV4, V1);
    assertThat(find("", -1)).extracting(port -> port.gid().index()).containsExactly(5, 2, 1, 1);
    assertThat(find("a", 2))
        .extracting(port -> port.gid().prefix())
        .containsExactly(0x20010db8L << 32);
    assertThatThrownBy(() -> find("a", 3))
        .hasMessageContaining("a:1 has no GID at NCCL_IB_GID_INDEX=3");
  }

  @Test
  void activeInfiniBandPortsComeBeforeRoceAndAreAddressedByLid() throws IOException {
    roce("mlx5_0", IPV4, V2);
    infiniBand("mlx5_1", 1, "1: DOWN", 0);
    infiniBand("mlx5_1", 2, "4: ACTIVE", 0);
    assertThat(find("", 3))
        .singleElement()
        .satisfies(port -> assertThat(port).hasToString("mlx5_1:2"))
        .satisfies(port -> assertThat(port.lid()).isEqualTo(0x1a));
    assertThat(find("mlx5_0", -1)).singleElement().matches(HcaPort::roce);
    assertThatThrownBy(() -> find("mlx5_1:1", -1))
        .hasMessage("no port is usable: mlx5_1:1 is DOWN");
  }

  @Test
  void theFilterFollowsNcclAndListsWhatIsPresentWhenItMatchesNothing() throws IOException {
    for (String device : List.of("mlx5_1", "mlx5_10", "mlx5_2")) {
      infiniBand(device, 1, "4: ACTIVE", 0);
    }
    assertThat(find("mlx5_1", -1)).extracting(HcaPort::device).containsExactly("mlx5_1", "mlx5_10");
    assertThat(find("=mlx5_1", -1)).extracting(HcaPort::device).containsExactly("mlx5_1");
    assertThat(find("^mlx5_1", -1)).extracting(HcaPort::device).containsExactly("mlx5_2");
    assertThatThrownBy(() -> find("mlx4", -1))
        .hasMessage("NCCL_IB_HCA=mlx4 matches none of mlx5_1:1, mlx5_10:1, mlx5_2:1")
        .isInstanceOfSatisfying(DeclinedException.class, e -> assertThat(e.surprising()).isTrue());
  }

  @Test
  void aMachineWithNoDeviceIsNoSurprise() {
    assertThatThrownBy(() -> find("mlx5", -1))
        .hasMessageStartingWith("there is no device in")
        .isInstanceOfSatisfying(DeclinedException.class, e -> assertThat(e.surprising()).isFalse());
  }

  @Test
  void channelsSpreadOverThePortsOfTheProcessesNumaNode() throws IOException {
    for (int i = 0; i < 4; i++) {
      infiniBand("hca" + i, 1, "4: ACTIVE", i / 2);
    }
    assertThat(choices(new PortChooser(find("", -1), 1))).containsExactly("hca2", "hca3", "hca2");
    assertThat(choices(new PortChooser(find("", -1), -1))).containsExactly("hca0", "hca1", "hca2");
    assertThat(new PortChooser(find("", -1), 1).choose(0, Optional.of("hca1:1")))
        .hasToString("hca1:1");
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void aMissingLibraryIsNamed() throws IOException {
    roce("mlx5_0", IPV4, V2);
    String library = sysfs.resolve("libmissing.so").toString();
    Settings settings = Settings.from(Map.of("DL4J_DIST_VERBS_LIBRARY", library));
    assertThatThrownBy(() -> new IbTransport(settings, Linux.load(true).orElseThrow(), sysfs, 0))
        .isInstanceOf(DeclinedException.class)
        .hasMessageContainingAll("libmissing.so could not be loaded", "rdma-core");
  }

  private static List<String> choices(PortChooser chooser) {
    return IntStream.range(0, 3)
        .mapToObj(turn -> chooser.choose(turn, Optional.empty()).device())
        .toList();
  }

  private List<HcaPort> find(String filter, int gidIndex) throws IOException {
    return new PortFinder(sysfs)
        .find(filter.isEmpty() ? NameFilter.ANY : NameFilter.parse(filter), gidIndex);
  }

  private void roce(String device, String... gidsAndTypes) throws IOException {
    String port = device + "/ports/1/";
    write(port + "state", "4: ACTIVE");
    write(port + "link_layer", "Ethernet");
    for (int i = 0; i < gidsAndTypes.length / 2; i++) {
      write(port + "gids/" + i, gidsAndTypes[2 * i]);
      write(port + "gid_attrs/types/" + i, gidsAndTypes[2 * i + 1]);
    }
  }

  private void infiniBand(String device, int number, String state, int numaNode)
      throws IOException {
    String port = device + "/ports/" + number + "/";
    write(port + "state", state);
    write(port + "link_layer", "InfiniBand");
    write(port + "lid", "0x1a");
    write(port + "gids/0", LINK_LOCAL);
    write(device + "/device/numa_node", Integer.toString(numaNode));
  }

  private void write(String name, String text) throws IOException {
    Path file = sysfs.resolve("class/infiniband").resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, text + "\n");
  }
}
