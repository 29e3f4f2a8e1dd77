package org.dl4jdist.collectives.engine;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.algorithm.Place;
import org.dl4jdist.collectives.algorithm.Slots;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.transport.ib.IbTransport;
import org.dl4jdist.collectives.transport.shm.ShmTransport;
import org.dl4jdist.collectives.transport.tcp.TcpTransport;

/** Which transports a rank offers, and how large their FIFOs are. */
final class Transports {
  private Transports() {}

  static boolean sharesMemory(Settings settings, Optional<Linux> linux) {
    return linux.isPresent() && !settings.get(Variable.SHM_DISABLE);
  }

  /** Returns this rank's transports, best first. */
  static List<Transport> open(Control control, Optional<Linux> linux) {
    Settings settings = control.settings();
    List<Transport> transports = new ArrayList<>();
    if (sharesMemory(settings, linux)) {
      int node = control.peers().get(control.rank()).node();
      transports.add(
          new ShmTransport(
              linux.orElseThrow(),
              settings.get(Variable.SHM_DIR),
              rank -> control.peers().get(rank).node() == node));
    }
    String network = settings.get(Variable.NET).orElse("");
    if (!network.equals(TcpTransport.NAME)) {
      infiniBand(control, linux, network.equals(IbTransport.NAME)).ifPresent(transports::add);
    }
    if (!network.equals(IbTransport.NAME)) {
      transports.add(new TcpTransport());
    }
    return transports;
  }

  private static Optional<Transport> infiniBand(
      Control control, Optional<Linux> linux, boolean required) {
    Settings settings = control.settings();
    try {
      if (settings.get(Variable.IB_DISABLE)) {
        throw new DeclinedException("NCCL_IB_DISABLE is set", false);
      }
      Linux seam =
          linux.orElseThrow(() -> new DeclinedException("that needs Linux on x86-64", false));
      return Optional.of(new IbTransport(settings, seam, Path.of("/sys"), control.localRank()));
    } catch (DeclinedException e) {
      if (required) {
        throw new DistributedException(
            "NCCL_NET=IB, but rank %d cannot use InfiniBand or RoCE: %s. Unset NCCL_NET to use TCP."
                .formatted(control.rank(), e.getMessage()));
      }
      settings.log(Log.Subsystem.NET).log(
          e.surprising() ? Log.Level.WARN : Log.Level.INFO,
          "Using TCP between nodes, not InfiniBand or RoCE: {}",
          e.getMessage());
      return Optional.empty();
    }
  }

  /** Returns the shape of a communicator's FIFOs, which is the same on all its ranks. */
  static FifoShape shape(List<Place> places, Settings settings) {
    // A step may put a chunk for every rank into one slot.
    int least = places.size() * Long.BYTES + Fifo.SPACING - 1;
    int slotBytes = Math.max(Slots.hostBytes(places, settings), least) & -Fifo.SPACING;
    return new FifoShape(Slots.COUNT, slotBytes);
  }
}
