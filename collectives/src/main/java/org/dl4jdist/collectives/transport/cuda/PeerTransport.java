package org.dl4jdist.collectives.transport.cuda;

import java.io.IOException;
import java.util.UUID;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.dl4jdist.collectives.cuda.CudaException;
import org.dl4jdist.collectives.cuda.DeviceMemory;
import org.dl4jdist.collectives.cuda.Gpu;
import org.dl4jdist.collectives.cuda.Stream;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.transport.Transport;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * Connects two GPUs of one node directly. The FIFO is in the receiver's memory, since a GPU writes
 * to a peer faster than it reads from one. The sender reaches it by peer access within a process,
 * and by CUDA IPC between processes.
 */
public final class PeerTransport implements Transport {
  private static final String DIRECT = "P2P/direct";
  private static final String IPC = "P2P/IPC";
  private static final byte[] NOTHING = {};

  /** The driver exports whole blocks of this size, with whatever else it has put in them. */
  private static final long IPC_GRAIN = 2 << 20;

  /** Unlike a process id, this differs between containers. */
  private static final String PROCESS = UUID.randomUUID().toString();

  private final Gpu gpu;
  private final IntPredicate isOnThisNode;
  private final Predicate<String> isNear;

  /**
   * Creates the transport.
   *
   * @param isOnThisNode tells whether a rank of the world shares this rank's node
   * @param isNear tells whether the GPU with a bus id is close enough for peer access
   */
  public PeerTransport(Gpu gpu, IntPredicate isOnThisNode, Predicate<String> isNear) {
    this.gpu = gpu;
    this.isOnThisNode = isOnThisNode;
    this.isNear = isNear;
  }

  @Override
  public String name() {
    return "P2P";
  }

  @Override
  public Connection connect(Handshake handshake) throws IOException {
    if (!isOnThisNode.test(handshake.peer())) {
      throw new DeclinedException("the ranks are on different nodes", false);
    }
    Decoder peer =
        new Decoder(
            handshake.exchange(new Encoder().putString(PROCESS).putString(gpu.busId()).toBytes()));
    boolean sameProcess = peer.getString().equals(PROCESS);
    if (!isNear.test(peer.getString())) {
      throw new DeclinedException("the GPUs are farther apart than NCCL_P2P_LEVEL allows", false);
    }
    FifoShape shape = handshake.request().shape();
    Connection connection =
        handshake.sending()
            ? accept(new Decoder(handshake.exchange(NOTHING)), shape, sameProcess)
            : allocate(shape, sameProcess, handshake);
    try {
      // The receiver learns here whether the sender could reach its memory.
      handshake.exchange(NOTHING);
      return connection;
    } catch (IOException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  private Connection allocate(FifoShape shape, boolean sameProcess, Handshake handshake)
      throws IOException {
    long bytes = sameProcess ? shape.bytes() : (shape.bytes() + IPC_GRAIN - 1) & -IPC_GRAIN;
    SharedMemory shared;
    try {
      shared = SharedMemory.of(DeviceMemory.allocate(gpu, bytes));
    } catch (CudaException e) {
      throw new DeclinedException(String.valueOf(e.getMessage()), true);
    }
    DeviceMemory memory = shared.memory();
    try (Stream stream = Stream.create(gpu)) {
      stream.clear(memory.address(), shape.bytes());
      stream.synchronize();
      byte[] handle = sameProcess ? NOTHING : memory.export();
      if (handle == null) {
        throw new DeclinedException("the driver does not support CUDA IPC here", true);
      }
      handshake.exchange(new Encoder().putLong(memory.address()).putBytes(handle).toBytes());
      return new PeerConnection(
          memory.address(), shape, sameProcess ? DIRECT : IPC, shared::release);
    } catch (IOException | RuntimeException e) {
      shared.release();
      throw e;
    }
  }

  private Connection accept(Decoder offer, FifoShape shape, boolean sameProcess)
      throws IOException {
    long address = offer.getLong();
    return sameProcess ? hold(address, shape) : map(offer.getBytes(), shape);
  }

  private Connection hold(long address, FifoShape shape) throws IOException {
    SharedMemory shared = SharedMemory.hold(address);
    if (shared == null) {
      throw new IOException("the receiver has withdrawn its GPU memory");
    }
    if (!gpu.enablePeerAccess(shared.memory().gpu())) {
      shared.release();
      throw new DeclinedException("the GPUs have no peer access", false);
    }
    return new PeerConnection(address, shape, DIRECT, shared::release);
  }

  private Connection map(byte[] handle, FifoShape shape) throws IOException {
    if (handle.length != DeviceMemory.HANDLE_BYTES) {
      throw new IOException("the offer of GPU memory is malformed");
    }
    DeviceMemory mapped = DeviceMemory.open(gpu, handle, shape.bytes());
    if (mapped == null) {
      throw new DeclinedException("CUDA IPC cannot map the other GPU's memory", false);
    }
    return new PeerConnection(mapped.address(), shape, IPC, mapped::close);
  }
}
