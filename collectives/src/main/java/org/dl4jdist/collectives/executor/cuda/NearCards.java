package org.dl4jdist.collectives.executor.cuda;

import java.util.Optional;
import org.dl4jdist.collectives.algorithm.Planner;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.topology.Topology;
import org.dl4jdist.collectives.transport.DeviceSlots;
import org.jspecify.annotations.Nullable;

/** Offers a GPU's memory to the network cards that are near enough for GPUDirect RDMA. */
final class NearCards {
  private final Gpu gpu;
  private final Settings settings;
  private @Nullable CardReach reach;
  private volatile @Nullable Planner planner;

  NearCards(Gpu gpu, Settings settings) {
    this.gpu = gpu;
    this.settings = settings;
  }

  /** From now on, a link that carries a ring into or out of the node takes that ring's port. */
  void follow(Planner rings) {
    planner = rings;
  }

  /**
   * Returns the cards as one end of a connection sees them.
   *
   * @param planned whether it serves collectives, whose links follow the rings
   */
  DeviceSlots forLink(int link, boolean sending, boolean planned) {
    return new DeviceSlots() {
      @Override
      public Optional<String> nearestPort() {
        return Optional.ofNullable(planned ? planner : null)
            .flatMap(rings -> rings.port(link, sending))
            .map(CardReach::name)
            .or(() -> reach().port(link));
      }

      @Override
      public Optional<Block> allocate(String card, long bytes) {
        return reach().isDirect(card) ? Optional.of(block(bytes)) : Optional.empty();
      }
    };
  }

  /** The topology is detected only if an RDMA transport asks. */
  private synchronized CardReach reach() {
    if (reach == null) {
      reach =
          new CardReach(
              Topology.detect(settings), gpu.busId(), settings.get(Variable.NET_GDR_LEVEL));
    }
    return reach;
  }

  private DeviceSlots.Block block(long bytes) {
    DeviceMemory memory = DeviceMemory.allocate(gpu, bytes);
    int dmaBuf = memory.exportDmaBuf();
    return new DeviceSlots.Block(
        memory.address(),
        dmaBuf,
        () -> {
          Linux.load(dmaBuf >= 0).ifPresent(linux -> linux.close(dmaBuf));
          memory.close();
        });
  }
}
