package org.dl4jdist.collectives.executor.cuda;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.algorithm.Slots;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Kernel;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.topology.PathType;
import org.dl4jdist.collectives.topology.Topology;
import org.dl4jdist.collectives.transport.DeviceSlots;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.Request;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.transport.cuda.PeerTransport;

/**
 * What one communicator's kernels have in common: the GPU, and how they are launched and connected.
 *
 * @param threads the threads in a block
 * @param slotBytes a slot's payload in the Simple protocol
 * @param preferred the transports to try before those of host memory
 * @param cards the network cards, as this GPU sees them
 */
record Wiring(
    Group group,
    Gpu gpu,
    Kernel kernel,
    int threads,
    int slotBytes,
    List<Transport> preferred,
    NearCards cards) {
  /** What a thread loads at once. Slices in a slot are padded to this. */
  static final int PACK_BYTES = 16;

  private static final int DEFAULT_THREADS = 512;
  private static final int LL_SLOT_BYTES = 64 << 10;

  static Wiring of(Group group, Gpu gpu, Settings settings, IntPredicate isOnThisNode) {
    return new Wiring(
        group,
        gpu,
        gpu.kernel("runSchedule", Wiring::readPtx),
        settings.get(Variable.NTHREADS).orElse(DEFAULT_THREADS),
        Slots.gpuBytes(settings),
        settings.get(Variable.P2P_DISABLE)
            ? List.of()
            : List.of(new PeerTransport(gpu, isOnThisNode, withinLevel(gpu, settings))),
        new NearCards(gpu, settings));
  }

  /** Returns a test of bus ids. With no level set, the driver alone decides. */
  private static Predicate<String> withinLevel(Gpu gpu, Settings settings) {
    Optional<PathType> level = settings.get(Variable.P2P_LEVEL).map(PathType::valueOf);
    if (level.isEmpty()) {
      return busId -> true;
    }
    Topology machine = Topology.detect(settings);
    return busId ->
        busId.equals(gpu.busId()) || machine.path(gpu.busId(), busId).isWithin(level.get());
  }

  /** Asks for a connection that the kernel will drive. */
  Request request(Lane.Use use, int link, boolean sending, Protocol protocol) {
    // A protocol has FIFOs of its own, or Simple's stale data could pass for LL's flags.
    int channel = link * Protocol.values().length + protocol.ordinal();
    DeviceSlots slots = cards.forLink(link, sending, use == Lane.Use.DEVICE_COLLECTIVES);
    return new Request(group.lane(use, channel), shape(protocol), preferred, Optional.of(slots));
  }

  /** Returns the bytes of data that fit a slot. LL spends a line on the signature. */
  int capacity(Protocol protocol) {
    int bytes = shape(protocol).slotBytes();
    return protocol == Protocol.LL ? (bytes - PACK_BYTES) / 2 : bytes;
  }

  private FifoShape shape(Protocol protocol) {
    int bytes = protocol == Protocol.LL ? Math.min(slotBytes, LL_SLOT_BYTES) : slotBytes;
    // Whatever was asked for, a slot has room for one pack of LL from every rank.
    int least = (2 * group.size() + 1) * PACK_BYTES + Fifo.SPACING;
    return new FifoShape(Slots.COUNT, Math.max(bytes, least) & -Fifo.SPACING);
  }

  private static String readPtx() {
    try (InputStream ptx = Wiring.class.getResourceAsStream("collective.ptx")) {
      byte[] text = Objects.requireNonNull(ptx, "The jar lacks collective.ptx").readAllBytes();
      return new String(text, StandardCharsets.US_ASCII);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
