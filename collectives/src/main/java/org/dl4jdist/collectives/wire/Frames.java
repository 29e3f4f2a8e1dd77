package org.dl4jdist.collectives.wire;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a stream into frames: a four-byte length, then that many bytes. It never reads past the end
 * of a frame, so the stream can be handed to another reader between two frames.
 */
public final class Frames {
  /** The largest frame, in bytes. */
  public static final int MAX_BYTES = 64 << 20;

  private final int limit;
  private final ByteBuffer header = ByteBuffer.allocate(Integer.BYTES);
  private @Nullable ByteBuffer body;

  /** Creates a reader that refuses frames of more than {@code limit} bytes. */
  public Frames(int limit) {
    this.limit = limit;
  }

  /** Returns a message as a frame, ready to be written. */
  public static ByteBuffer wrap(byte[] message) {
    return ByteBuffer.allocate(Integer.BYTES + message.length)
        .putInt(message.length)
        .put(message)
        .flip();
  }

  /**
   * Reads what has arrived.
   *
   * @return the next message, or null if part of it has not arrived
   * @throws EOFException if the stream has ended
   * @throws WireFormatException if the length is past the limit
   */
  public byte @Nullable [] read(ReadableByteChannel channel) throws IOException {
    ByteBuffer message = body;
    if (message == null) {
      if (!fill(header, channel)) {
        return null;
      }
      long length = Integer.toUnsignedLong(header.getInt(0));
      if (length > limit) {
        throw new WireFormatException(
            "a frame of " + length + " bytes is past the limit of " + limit);
      }
      message = ByteBuffer.allocate((int) length);
      body = message;
    }
    if (!fill(message, channel)) {
      return null;
    }
    header.clear();
    body = null;
    return message.array();
  }

  private static boolean fill(ByteBuffer buffer, ReadableByteChannel channel) throws IOException {
    if (buffer.hasRemaining() && channel.read(buffer) < 0) {
      throw new EOFException("the connection was closed");
    }
    return !buffer.hasRemaining();
  }
}
