package org.dl4jdist.collectives.transport.ib;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.memory.Region;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.DeviceSlots;
import org.dl4jdist.collectives.transport.Fifo;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/** One end's verbs objects: a registered FIFO, and queue pairs that are connected to the peer's. */
final class Endpoint {
  final Hca hca;
  final HcaPort port;
  final Fifo fifo;
  final Hca.Keys slotKeys;

  /** The keys of the payloads, which are {@link #slotKeys} unless they are on a GPU. */
  final Hca.Keys payloadKeys;

  final CompletionQueue completions;
  final List<QueuePair> pairs = new ArrayList<>();

  /** The most that one work request may carry. */
  final long maxMessageBytes;

  final Fifo remoteFifo;
  final int remoteSlotKey;
  final int remotePayloadKey;

  private final Resources resources;
  private final Route route;
  private final Tuning tuning;

  /** Sets the end up, while the peer does the same. {@code resources} gets all that it creates. */
  Endpoint(Hca hca, HcaPort port, Tuning tuning, Handshake handshake, Resources resources, Log log)
      throws IOException {
    this.hca = hca;
    this.port = port;
    this.tuning = tuning;
    this.resources = resources;
    route = Route.to(hca, port);
    FifoShape shape = handshake.request().shape();
    // Only a receiver's memory is open to the peer, and only for writing.
    int access = handshake.sending() ? 0 : Abi.IBV_ACCESS_LOCAL_WRITE | Abi.IBV_ACCESS_REMOTE_WRITE;
    Region memory = resources.allocate(shape.bytes());
    slotKeys = hca.register(resources, memory.address(), memory.bytes(), access);
    Optional<OnDevice> onDevice =
        handshake.request().deviceSlots().flatMap(gpu -> registerOnDevice(gpu, shape, access, log));
    payloadKeys = onDevice.map(OnDevice::keys).orElse(slotKeys);
    long payloads = onDevice.map(OnDevice::address).orElse(0L);
    fifo = new Fifo(memory.address(), shape.slots(), shape.slotBytes(), payloads, memory);

    Decoder theirs = new Decoder(handshake.exchange(describeMemory(route.write(new Encoder()))));
    Route remote = Route.read(theirs);
    remoteFifo =
        new Fifo(theirs.getLong(), shape.slots(), shape.slotBytes(), theirs.getLong(), null);
    remoteSlotKey = theirs.getInt();
    remotePayloadKey = theirs.getInt();
    if (remote.roce() != route.roce()) {
      throw new DeclinedException("one end is on InfiniBand and the other on RoCE", true);
    }
    maxMessageBytes = Math.min(route.maxMessageBytes(), remote.maxMessageBytes());

    // Every slot may be under way in pieces, with its header; and as many again may await a signal.
    int sends = 2 * shape.slots() * (int) (shape.slotBytes() / maxMessageBytes + 2);
    int entries = (tuning.queuePairs() + 1) * (sends + shape.slots());
    completions = new CompletionQueue(hca, resources, entries);
    for (int i = 0; i < tuning.queuePairs(); i++) {
      pairs.add(new QueuePair(hca, resources, completions.handle, sends, shape.slots()));
    }
    connect(handshake, remote);
  }

  private byte[] describeMemory(Encoder out) {
    out.putLong(fifo.address()).putLong(fifo.devicePayloads());
    return out.putInt(slotKeys.remote()).putInt(payloadKeys.remote()).toBytes();
  }

  private void connect(Handshake handshake, Route remote) throws IOException {
    byte[] mine = new Encoder().putList(pairs, (out, pair) -> out.putInt(pair.number())).toBytes();
    List<Integer> numbers = new Decoder(handshake.exchange(mine)).getList(Decoder::getInt);
    for (int i = 0; i < pairs.size(); i++) {
      pairs
          .get(i)
          .connect(port, route, remote, numbers.get(i), tuning, Abi.IBV_ACCESS_REMOTE_WRITE);
      for (int slot = 0; slot < fifo.slots(); slot++) {
        pairs.get(i).expectImmediate(i);
      }
    }
  }

  /** Returns a new queue pair that is connected to itself, and may read. */
  QueuePair loopback() throws DeclinedException {
    QueuePair pair = new QueuePair(hca, resources, completions.handle, fifo.slots(), 1);
    pair.connect(port, route, route, pair.number(), tuning, Abi.IBV_ACCESS_REMOTE_READ);
    return pair;
  }

  private record OnDevice(long address, Hca.Keys keys) {}

  private Optional<OnDevice> registerOnDevice(
      DeviceSlots gpu, FifoShape shape, int access, Log log) {
    long bytes = Region.wholePages((long) shape.slots() * shape.slotBytes());
    Optional<DeviceSlots.Block> block = gpu.allocate(port.device(), bytes);
    if (block.isEmpty()) {
      return Optional.empty();
    }
    Resources own = new Resources();
    own.onClose(block.get().release());
    try {
      // The receiver flushes by reading what has arrived.
      int flushing = access == 0 ? 0 : Abi.IBV_ACCESS_REMOTE_READ;
      Hca.Keys keys = hca.register(own, block.get(), bytes, access | flushing);
      resources.onClose(own::close);
      return Optional.of(new OnDevice(block.get().address(), keys));
    } catch (DeclinedException e) {
      own.close();
      log.info("No GPUDirect RDMA, so data is staged in pinned memory: {}", e.getMessage());
      return Optional.empty();
    }
  }

  void close() {
    resources.close();
  }
}
