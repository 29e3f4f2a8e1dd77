package org.dl4jdist.collectives.executor.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.topology.Gpu;
import org.dl4jdist.collectives.topology.Port;
import org.dl4jdist.collectives.topology.Topology;
import org.junit.jupiter.api.Test;

class CardReachTest {
  private final Topology machine = Topology.builtIn("nvswitch").orElseThrow();
  private final Gpu gpu = machine.gpus().get(0);
  private final List<Port> ports = machine.portsNear(gpu);
  private final String near = ports.get(0).name();
  private final String far = ports.get(ports.size() - 1).name();

  @Test
  void onlyACardBehindTheSameSwitchesReachesTheGpuUnlessTheLevelSaysOtherwise() {
    assertThat(reach(null).isDirect(near)).isTrue();
    assertThat(reach(null).isDirect(far)).isFalse();
    assertThat(reach(null).isDirect("unknown")).isFalse();
    assertThat(reach("SYS").isDirect(far)).isTrue();
    assertThat(reach("LOC").isDirect(near)).isFalse();
  }

  @Test
  void linksStartAtTheGpusOwnPortAndStayNear() {
    Port own = machine.nearestPort(gpu).orElseThrow();
    assertThat(reach(null).port(0)).contains(own.name() + ":" + own.number());
    for (int link = 1; link < 8; link++) {
      assertThat(reach(null).isDirect(reach(null).port(link).orElseThrow().split(":")[0])).isTrue();
    }
  }

  private CardReach reach(String level) {
    return new CardReach(machine, gpu.busId(), Optional.ofNullable(level));
  }
}
