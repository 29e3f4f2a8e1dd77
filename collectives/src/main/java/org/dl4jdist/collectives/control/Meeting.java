package org.dl4jdist.collectives.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.rendezvous.AgentStore;
import org.dl4jdist.collectives.rendezvous.FileStore;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.rendezvous.Placement;
import org.dl4jdist.collectives.rendezvous.Placement.Launcher;
import org.dl4jdist.collectives.rendezvous.Store;
import org.dl4jdist.collectives.settings.PortRange;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.WireFormatException;
import org.jspecify.annotations.Nullable;

/** Where rank 0 waits for the others, and how they learn of the place. */
sealed interface Meeting extends Closeable {
  /**
   * Rank 0's open port.
   *
   * @param ownWay the address by which rank 0 reaches it
   */
  record Door(Listener listener, InetSocketAddress ownWay) {}

  Settings settings();

  /**
   * Returns the address on which a rank takes data sockets, or null for every interface. The one
   * that it reached rank 0 {@code from} is known to work, which no guess from names can promise.
   */
  default @Nullable InetAddress listeningAddress(InetAddress from) throws IOException {
    if (settings().isSet(Variable.SOCKET_IFNAME)) {
      List<InetAddress> allowed =
          Interfaces.allowed(settings()).stream().map(Interfaces.Nic::address).toList();
      if (!isLocal() && !allowed.contains(from)) {
        return allowed.get(0);
      }
    }
    return isLocal() || !from.isLoopbackAddress() ? from : null;
  }

  /** Whether every rank is known to be on this machine, so that only loopback is used. */
  boolean isLocal();

  /** Opens the port and makes it known; for rank 0. */
  Door open(EventLoop loop) throws IOException;

  /** Returns the addresses at which rank 0 may be by now; waits at most {@code wait} for news. */
  List<InetSocketAddress> addresses(Duration wait) throws IOException;

  @Override
  default void close() throws IOException {}

  static Meeting of(Settings settings, Duration timeout) throws IOException {
    Placement place = settings.placement();
    Optional<Store> given = settings.store();
    if (given.isPresent()) {
      return new Published(settings, given.get(), false);
    }
    Optional<Path> file = settings.get(Variable.RENDEZVOUS_FILE);
    if (file.isPresent()) {
      return new Published(settings, new FileStore(file.get()), true);
    }
    if (place.masterHost().isPresent()) {
      String host = place.masterHost().get();
      return place.launcher() == Launcher.TORCHRUN
          ? new Published(settings, new AgentStore(host, place.masterPort(), timeout), true)
          : new Fixed(settings, host);
    }
    if (!place.job().isEmpty()) {
      // mpirun names no master, but its ranks share a working directory.
      String name = ".dl4j-dist-" + UUID.nameUUIDFromBytes(place.job().getBytes(UTF_8));
      Path directory = place.oneMachine() ? Host.privateDirectory() : Path.of("");
      return new Published(settings, new FileStore(directory.resolve(name)), true);
    }
    if (place.oneMachine()) {
      return new Fixed(settings, "localhost");
    }
    throw new DistributedException(
        "Rank %s of %s does not know where to meet the others. Set MASTER_ADDR to rank 0's host, or"
                .formatted(place.rank(), place.size())
            + " DL4J_DIST_RENDEZVOUS_FILE to a path that all ranks share");
  }

  /** At {@code MASTER_ADDR} and {@code MASTER_PORT}. */
  record Fixed(Settings settings, String host) implements Meeting {
    @Override
    public boolean isLocal() {
      return settings.placement().oneMachine() || namesLoopback();
    }

    private boolean namesLoopback() {
      return host.matches("(?i)localhost|127(\\.\\d+){3}|\\[?[0:]+:1]?");
    }

    @Override
    public Door open(EventLoop loop) throws IOException {
      int port = settings.placement().masterPort();
      InetAddress own = null;
      for (InetAddress address : resolve()) {
        // Many systems map their own name to a loopback address, which other hosts do not see.
        boolean usable =
            address.isLoopbackAddress()
                ? isLocal()
                : NetworkInterface.getByInetAddress(address) != null;
        if (usable && own == null) {
          own = address;
        }
      }
      try {
        return new Door(
            new Listener(loop, settings, own, new PortRange(port, port)),
            new InetSocketAddress(own == null ? Interfaces.loopback(settings) : own, port));
      } catch (BindException e) {
        throw new DistributedException(
            "Rank 0 cannot listen on port %s (%s). The port is taken by another job, another"
                    .formatted(port, e.getMessage())
                + " program or a second rank 0: choose a free MASTER_PORT");
      }
    }

    @Override
    public List<InetSocketAddress> addresses(Duration wait) throws IOException {
      int port = settings.placement().masterPort();
      return resolve().stream().map(address -> new InetSocketAddress(address, port)).toList();
    }

    /** A name may be unknown at first: Kubernetes adds a pod's only once the pod runs. */
    private List<InetAddress> resolve() throws IOException {
      if (host.equalsIgnoreCase("localhost") || (isLocal() && !namesLoopback())) {
        return List.of(Interfaces.loopback(settings));
      }
      try {
        return Arrays.stream(InetAddress.getAllByName(host))
            .filter(address -> namesLoopback() || Interfaces.inFamily(address, settings))
            .toList();
      } catch (UnknownHostException e) {
        return List.of();
      }
    }

    @Override
    public String toString() {
      return "MASTER_ADDR " + host + " and MASTER_PORT " + settings.placement().masterPort();
    }
  }

  /** On any free port, whose address rank 0 puts into a store. */
  record Published(Settings settings, Store store, boolean ownsStore) implements Meeting {
    private static final String KEY = "address";
    private static final int MAX_ADDRESSES = 64;

    @Override
    public boolean isLocal() {
      return settings.placement().oneMachine();
    }

    @Override
    public Door open(EventLoop loop) throws IOException {
      InetAddress loopback = Interfaces.loopback(settings);
      List<InetAddress> own =
          isLocal()
              ? List.of(loopback)
              : Interfaces.allowed(settings).stream()
                  .map(Interfaces.Nic::address)
                  .limit(MAX_ADDRESSES)
                  .toList();
      boolean one = own.size() == 1;
      Listener listener = Listener.inRange(loop, settings, one ? own.get(0) : null);
      try {
        Encoder value = new Encoder().putInt(listener.port());
        store.set(KEY, value.putList(own, (out, it) -> out.putBytes(it.getAddress())).toBytes());
      } catch (IOException e) {
        listener.close();
        throw e;
      }
      return new Door(
          listener, new InetSocketAddress(one ? own.get(0) : loopback, listener.port()));
    }

    /** An address may be left from an earlier run, so it is read afresh for every attempt. */
    @Override
    public List<InetSocketAddress> addresses(Duration wait) throws IOException {
      Optional<byte[]> value = store.get(KEY, wait);
      return value.isPresent() ? read(value.get()) : List.of();
    }

    /** Returns no address for bytes that are not ours; rank 0 will replace them. */
    static List<InetSocketAddress> read(byte[] value) {
      try {
        var in = new Decoder(value);
        int port = in.getIndex(1 << 16);
        List<InetSocketAddress> addresses = new ArrayList<>();
        for (byte[] address : in.getList(Decoder::getBytes)) {
          addresses.add(new InetSocketAddress(InetAddress.getByAddress(address), port));
        }
        return addresses.size() <= MAX_ADDRESSES ? addresses : List.of();
      } catch (WireFormatException | UnknownHostException e) {
        return List.of();
      }
    }

    @Override
    public void close() throws IOException {
      if (ownsStore) {
        store.close();
      }
    }

    @Override
    public String toString() {
      return store.toString();
    }
  }
}
