package org.dl4jdist.collectives.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Optional;

/**
 * A client of the TCPStore that torchrun's agent serves on {@code MASTER_PORT}. A request is an
 * opcode byte and fields in native byte order; a string is a 64-bit length and its bytes.
 */
public final class AgentStore implements Store {
  private static final byte VALIDATE = 0;
  private static final byte SET = 1;
  private static final byte GET = 3;
  private static final byte CHECK = 5;
  private static final int MAGIC = 0x3C85F7CE;
  private static final byte READY = 0;

  private final Socket socket = new Socket();
  private final String address;

  /** Connects to the agent, which listens before it starts any rank. */
  public AgentStore(String host, int port, Duration timeout) throws IOException {
    address = host + ":" + port;
    int millis = (int) Math.max(1, Math.min(timeout.toMillis(), Integer.MAX_VALUE));
    try {
      socket.connect(new InetSocketAddress(host, port), millis);
      socket.setSoTimeout(millis);
      socket.setTcpNoDelay(true);
      send(request(VALIDATE, Integer.BYTES).putInt(MAGIC));
    } catch (IOException e) {
      socket.close();
      throw new IOException(this + " cannot be reached: " + e.getMessage(), e);
    }
  }

  @Override
  public synchronized void set(String key, byte[] value) throws IOException {
    byte[] name = name(key);
    ByteBuffer request = request(SET, 2 * Long.BYTES + name.length + value.length);
    send(request.putLong(name.length).put(name).putLong(value.length).put(value));
  }

  @Override
  public Optional<byte[]> get(String key, Duration wait) throws IOException {
    return Polling.until(wait, () -> read(name(key)));
  }

  /** The agent drops a client that asks for a missing key, so ask first whether it is there. */
  private synchronized Optional<byte[]> read(byte[] name) throws IOException {
    send(request(CHECK, 2 * Long.BYTES + name.length).putLong(1).putLong(name.length).put(name));
    if (new DataInputStream(socket.getInputStream()).readByte() != READY) {
      return Optional.empty();
    }
    send(request(GET, Long.BYTES + name.length).putLong(name.length).put(name));
    return Optional.of(readValue(socket.getInputStream()));
  }

  static byte[] readValue(InputStream stream) throws IOException {
    var in = new DataInputStream(stream);
    byte[] header = new byte[Long.BYTES];
    in.readFully(header);
    long length = ByteBuffer.wrap(header).order(ByteOrder.nativeOrder()).getLong();
    if (length < 0 || length > MAX_VALUE_BYTES) {
      throw new IOException(
          "a value of " + length + " bytes is past the limit of " + MAX_VALUE_BYTES);
    }
    byte[] value = new byte[(int) length];
    in.readFully(value);
    return value;
  }

  private static byte[] name(String key) {
    return ("/dl4j-dist/" + key).getBytes(UTF_8);
  }

  private static ByteBuffer request(byte opcode, int bytes) {
    return ByteBuffer.allocate(1 + bytes).order(ByteOrder.nativeOrder()).put(opcode);
  }

  /** The agent expects each request in one piece. */
  @SuppressWarnings("ByteBufferBackingArray") // Made by request(), at its exact size.
  private void send(ByteBuffer request) throws IOException {
    socket.getOutputStream().write(request.array());
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  @Override
  public String toString() {
    return "torchrun's store at " + address;
  }
}
