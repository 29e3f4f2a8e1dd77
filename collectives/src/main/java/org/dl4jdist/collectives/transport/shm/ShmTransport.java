package org.dl4jdist.collectives.transport.shm;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.IntPredicate;
import org.dl4jdist.collectives.memory.Linux;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.DeclinedException;
import org.dl4jdist.collectives.transport.Handshake;
import org.dl4jdist.collectives.transport.Transport;

/**
 * Connects two ranks of one machine through a file that both map. The file never has a name: the
 * sender creates it and the receiver opens it through {@code /proc}, so no way of dying leaves it
 * behind.
 */
public final class ShmTransport implements Transport {
  /** This transport's name in logs. */
  public static final String NAME = "SHM";

  private static final byte[] NOTHING = {};
  private static final int OFFER_BYTES = 3 * Long.BYTES + Integer.BYTES;

  private final Linux linux;
  private final Path directory;
  private final IntPredicate isOnThisNode;

  /**
   * Creates the transport.
   *
   * @param directory a tmpfs, normally {@code /dev/shm}
   * @param isOnThisNode tells whether a rank of the world shares this rank's node
   */
  public ShmTransport(Linux linux, Path directory, IntPredicate isOnThisNode) {
    this.linux = linux;
    this.directory = directory;
    this.isOnThisNode = isOnThisNode;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Connection connect(Handshake handshake) throws IOException {
    if (!isOnThisNode.test(handshake.peer())) {
      throw new DeclinedException("the ranks are on different nodes", false);
    }
    long bytes = handshake.request().shape().bytes();
    int descriptor = handshake.sending() ? create(bytes) : open(handshake.exchange(NOTHING));
    try {
      if (handshake.sending()) {
        handshake.exchange(offer(descriptor));
      }
      // The sender's descriptor must stay open until the receiver has its own.
      handshake.exchange(NOTHING);
      return map(descriptor, bytes, handshake);
    } finally {
      linux.close(descriptor);
    }
  }

  private int create(long bytes) throws DeclinedException {
    try {
      return linux.createNamelessFile(directory, bytes);
    } catch (IOException e) {
      throw new DeclinedException(
          e.getMessage() + " (make " + directory + " larger, as with docker's --shm-size)", true);
    }
  }

  private static byte[] offer(int descriptor) throws DeclinedException {
    long process = ProcessHandle.current().pid();
    try {
      FileIdentity file = FileIdentity.of(pathTo(process, descriptor));
      ByteBuffer offer = ByteBuffer.allocate(OFFER_BYTES).putLong(process).putInt(descriptor);
      return offer.putLong(file.device()).putLong(file.inode()).array();
    } catch (IOException e) {
      throw new DeclinedException("/proc does not show this process's files: " + e, true);
    }
  }

  private int open(byte[] offered) throws IOException {
    if (offered.length != OFFER_BYTES) {
      throw new IOException("the offer of shared memory is malformed");
    }
    ByteBuffer offer = ByteBuffer.wrap(offered);
    Path path = pathTo(offer.getLong(), offer.getInt());
    try {
      // In another process namespace the same path is some stranger's file.
      if (!FileIdentity.of(path).equals(new FileIdentity(offer.getLong(), offer.getLong()))) {
        throw new IOException(path + " is another file");
      }
      return linux.open(path);
    } catch (IOException e) {
      throw new DeclinedException(
          "the ranks do not share a user and a process namespace (" + e + ")", true);
    }
  }

  private Connection map(int descriptor, long bytes, Handshake handshake) throws DeclinedException {
    try {
      return new ShmConnection(linux.map(descriptor, bytes), handshake);
    } catch (IOException e) {
      throw new DeclinedException(String.valueOf(e.getMessage()), true);
    }
  }

  private static Path pathTo(long process, int descriptor) {
    return Path.of("/proc/" + process + "/fd/" + descriptor);
  }

  private record FileIdentity(long device, long inode) {
    static FileIdentity of(Path path) throws IOException {
      Map<String, Object> stat = Files.readAttributes(path, "unix:dev,ino");
      return new FileIdentity(
          (Long) stat.getOrDefault("dev", 0L), (Long) stat.getOrDefault("ino", 0L));
    }
  }
}
