package org.dl4jdist.collectives.transport;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.function.BiConsumer;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.Frames;
import org.jspecify.annotations.Nullable;

/**
 * A handshake over a socket. The ends move in lockstep: in every turn each sends one frame and
 * reads one, and a frame either carries data or declines. So both give a transport up in the same
 * turn, whichever of them objected.
 *
 * <p>It has no deadline of its own, because the peer may be late for a call that is allowed to
 * wait. That call's timeout, or any failure, closes the socket and so ends the wait.
 */
final class SocketHandshake implements Handshake, AutoCloseable {
  private static final int MAX_FRAME_BYTES = 128 << 10;
  private static final long RECHECK_MILLIS = 200;

  private final int peer;
  private final boolean sending;
  private final Request request;
  private final Reactor reactor;
  private final SocketChannel socket;
  private final Selector selector;
  private final Frames frames = new Frames(MAX_FRAME_BYTES);
  private boolean peerDeclined;

  SocketHandshake(int peer, boolean sending, Request request, Reactor reactor, SocketChannel socket)
      throws IOException {
    this.peer = peer;
    this.sending = sending;
    this.request = request;
    this.reactor = reactor;
    this.socket = socket;
    selector = Selector.open();
  }

  /**
   * Tries the transports that both ends have, in the sender's order.
   *
   * @param declined hears of each transport that was given up
   * @return null if all were
   */
  @Nullable Connection negotiate(
      List<Transport> transports, BiConsumer<Transport, DeclinedException> declined)
      throws IOException {
    List<String> mine = transports.stream().map(Transport::name).toList();
    String shape = request.shape().toString();
    Decoder reply =
        new Decoder(
            exchange(new Encoder().putString(shape).putList(mine, Encoder::putString).toBytes()));
    if (!reply.getString().equals(shape)) {
      throw new IOException("the two ends ask for different slots; this one for " + shape);
    }
    List<String> theirs = reply.getList(Decoder::getString);
    for (String name : sending ? mine : theirs) {
      if (mine.contains(name) && theirs.contains(name)) {
        Transport transport = transports.get(mine.indexOf(name));
        try {
          return attempt(transport);
        } catch (DeclinedException e) {
          declined.accept(transport, e);
        }
      }
    }
    return null;
  }

  private Connection attempt(Transport transport) throws IOException {
    peerDeclined = false;
    Connection connection;
    try {
      connection = transport.connect(this);
    } catch (DeclinedException e) {
      if (!peerDeclined) {
        Encoder refusal = new Encoder().putBoolean(false).putBoolean(e.surprising());
        turn(refusal.putString(String.valueOf(e.getMessage())));
      }
      throw e;
    }
    try {
      exchange(new byte[0]);
      return connection;
    } catch (IOException | RuntimeException e) {
      connection.close();
      throw e;
    }
  }

  @Override
  public byte[] exchange(byte[] mine) throws IOException {
    Decoder reply = turn(new Encoder().putBoolean(true).putBytes(mine));
    if (reply.getBoolean()) {
      return reply.getBytes();
    }
    peerDeclined = true;
    boolean surprising = reply.getBoolean();
    throw new DeclinedException(
        "on rank " + peer + ", " + Log.printable(reply.getString()), surprising);
  }

  private Decoder turn(Encoder message) throws IOException {
    ByteBuffer unsent = Frames.wrap(message.toBytes());
    byte[] reply = null;
    while (true) {
      socket.write(unsent);
      if (reply == null) {
        reply = frames.read(socket);
      }
      if (reply != null && !unsent.hasRemaining()) {
        return new Decoder(reply);
      }
      int writing = unsent.hasRemaining() ? SelectionKey.OP_WRITE : 0;
      socket.register(selector, writing | (reply == null ? SelectionKey.OP_READ : 0));
      selector.select(key -> {}, RECHECK_MILLIS);
      if (Thread.currentThread().isInterrupted()) {
        throw new InterruptedIOException("the group was closed");
      }
    }
  }

  @Override
  public int peer() {
    return peer;
  }

  @Override
  public boolean sending() {
    return sending;
  }

  @Override
  public Request request() {
    return request;
  }

  @Override
  public Reactor reactor() {
    return reactor;
  }

  @Override
  public SocketChannel socket() {
    return socket;
  }

  @Override
  public void close() throws IOException {
    selector.close();
  }
}
