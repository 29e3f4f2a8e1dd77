package org.dl4jdist.collectives.transport.ib;

import com.sun.jna.Native;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.topology.Sysfs;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.DeviceSlots;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.transport.Reactor;
import org.dl4jdist.collectives.transport.Request;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** Connects ranks by RDMA. An adapter is opened when a connection first needs it. */
public final class IbTransport implements Transport {
  /** This transport's name in logs, and in {@code NCCL_NET}. */
  public static final String NAME = "IB";

  private static final String USUAL_LIBRARY = "libibverbs.so.1";

  private final Linux linux;
  private final Log log;
  private final Tuning tuning;
  private final int localRank;
  private final PortFinder finder;
  private final PortChooser chooser;
  private final Verbs verbs;
  private final Promises promises;
  private final Map<String, Hca> opened = new HashMap<>();

  /**
   * Finds the ports to use, and loads libibverbs.
   *
   * @param sysfs where sysfs is mounted
   * @param localRank this rank's number on its node, by which ranks take different ports
   * @throws DeclinedException if there is no usable port or no library
   */
  public IbTransport(Settings settings, Linux linux, Path sysfs, int localRank)
      throws DeclinedException {
    this.linux = linux;
    this.localRank = localRank;
    log = settings.log(Log.Subsystem.NET);
    tuning = Tuning.of(settings);
    promises = new Promises(settings.log(Log.Subsystem.REG));
    finder = new PortFinder(sysfs);
    List<HcaPort> ports =
        finder.find(settings.get(Variable.IB_HCA), settings.get(Variable.IB_GID_INDEX));
    chooser =
        new PortChooser(ports, new Sysfs(sysfs).numaNodeOfProcess(Path.of("/proc/self/status")));
    verbs = load(settings.get(Variable.VERBS_LIBRARY).orElse(USUAL_LIBRARY));
    for (HcaPort port : ports) {
      log.info(
          "{} is active, {}",
          port,
          port.roce() ? "RoCE, GID " + port.gid().index() : "InfiniBand, LID " + port.lid());
    }
  }

  private static Verbs load(String library) throws DeclinedException {
    try {
      return Native.load(library, Verbs.class);
    } catch (UnsatisfiedLinkError e) {
      throw new DeclinedException(
          "%s could not be loaded; install libibverbs (rdma-core), or set %s"
              .formatted(Log.printable(library), Variable.VERBS_LIBRARY),
          false);
    }
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Connection connect(Handshake handshake) throws IOException {
    Request request = handshake.request();
    int peerLocalRank =
        new Decoder(handshake.exchange(new Encoder().putInt(localRank).toBytes())).getInt();
    int turn = request.lane().channel() + (handshake.sending() ? localRank : peerLocalRank);
    HcaPort port = chooser.choose(turn, request.deviceSlots().flatMap(DeviceSlots::nearestPort));
    Resources resources = new Resources();
    try {
      Hca hca = open(port.device(), handshake.reactor());
      Endpoint end = new Endpoint(hca, port, tuning, handshake, resources, log);
      return handshake.sending()
          ? new IbOutlet(end, handshake, finder, promises)
          : new IbInlet(end, handshake, finder);
    } catch (IOException | RuntimeException e) {
      resources.close();
      throw e;
    }
  }

  private synchronized Hca open(String device, Reactor reactor) throws DeclinedException {
    Hca hca = opened.get(device);
    if (hca == null) {
      hca = new Hca(verbs, linux, device, reactor);
      opened.put(device, hca);
    }
    return hca;
  }

  @Override
  public Runnable register(long address, long bytes) {
    return promises.add(address, bytes);
  }

  @Override
  public synchronized void close() {
    promises.close();
    opened.values().forEach(Hca::close);
    opened.clear();
  }
}
