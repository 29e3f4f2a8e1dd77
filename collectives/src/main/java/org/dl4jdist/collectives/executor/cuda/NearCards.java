package org.dl4jdist.collectives.executor.cuda;

import java.util.Optional;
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

  NearCards(Gpu gpu, Settings settings) {
    this.gpu = gpu;
    this.settings = settings;
  }

  DeviceSlots forLink(int link) {
    return new DeviceSlots() {
      @Override
      public Optional<String> nearestPort() {
        return reach().port(link);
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
