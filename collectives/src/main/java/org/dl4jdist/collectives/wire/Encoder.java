package org.dl4jdist.collectives.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.function.BiConsumer;

/** Writes the fields of a message, big-endian, for a {@link Decoder} to read in the same order. */
public final class Encoder {
  private ByteBuffer out = ByteBuffer.allocate(64);

  /** Creates an empty message. */
  public Encoder() {}

  /** Appends a boolean. */
  public Encoder putBoolean(boolean value) {
    room(1).put((byte) (value ? 1 : 0));
    return this;
  }

  /** Appends an int. */
  public Encoder putInt(int value) {
    room(Integer.BYTES).putInt(value);
    return this;
  }

  /** Appends a long. */
  public Encoder putLong(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  /** Appends a constant by its position, which is safe because ranks run the same release. */
  @SuppressWarnings("EnumOrdinal")
  public Encoder putEnum(Enum<?> value) {
    return putInt(value.ordinal());
  }

  /** Appends bytes and their count. */
  public Encoder putBytes(byte[] value) {
    putInt(value.length).room(value.length).put(value);
    return this;
  }

  /** Appends text as UTF-8. */
  public Encoder putString(String value) {
    return putBytes(value.getBytes(UTF_8));
  }

  /** Appends items and their count. Each item must write at least one byte. */
  public <T> Encoder putList(Collection<T> items, BiConsumer<Encoder, T> item) {
    putInt(items.size());
    items.forEach(each -> item.accept(this, each));
    return this;
  }

  /** Appends named values and their count. */
  public <T> Encoder putMap(Map<String, T> entries, BiConsumer<Encoder, T> value) {
    return putList(
        entries.entrySet(), (e, it) -> value.accept(putString(it.getKey()), it.getValue()));
  }

  /** Returns the message. */
  public byte[] toBytes() {
    return Arrays.copyOf(out.array(), out.position());
  }

  private ByteBuffer room(int bytes) {
    if (out.remaining() < bytes) {
      long needed = (long) out.position() + bytes;
      if (needed > Frames.MAX_BYTES) {
        throw new WireFormatException(
            "a message of " + needed + " bytes is past the limit of " + Frames.MAX_BYTES);
      }
      out = ByteBuffer.allocate((int) Math.min(2 * needed, Frames.MAX_BYTES)).put(out.flip());
    }
    return out;
  }
}
