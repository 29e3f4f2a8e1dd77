package org.dl4jdist.collectives.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Reads what an {@link Encoder} wrote. Every count is checked against the bytes that remain before
 * anything is allocated, and every fault is a {@link WireFormatException}.
 */
public final class Decoder {
  private final ByteBuffer in;

  /** Starts at the first field of a message. */
  public Decoder(byte[] message) {
    in = ByteBuffer.wrap(message);
  }

  /** Reads a boolean. */
  public boolean getBoolean() {
    return need(1).get() != 0;
  }

  /** Reads an int. */
  public int getInt() {
    return need(Integer.BYTES).getInt();
  }

  /** Reads an int that must be at least 0 and below {@code bound}. */
  public int getIndex(int bound) {
    int value = getInt();
    if (value < 0 || value >= bound) {
      throw new WireFormatException("a field holds " + value + ", outside 0 to " + (bound - 1));
    }
    return value;
  }

  /** Reads a long. */
  public long getLong() {
    return need(Long.BYTES).getLong();
  }

  /** Reads a constant of {@code type}. */
  public <E extends Enum<E>> E getEnum(Class<E> type) {
    E[] constants = type.getEnumConstants();
    return constants[getIndex(constants.length)];
  }

  /** Reads counted bytes. */
  public byte[] getBytes() {
    byte[] value = new byte[count()];
    in.get(value);
    return value;
  }

  /** Reads text. */
  public String getString() {
    return new String(getBytes(), UTF_8);
  }

  /** Reads counted items. */
  public <T> List<T> getList(Function<Decoder, T> item) {
    List<T> items = new ArrayList<>();
    for (int left = count(); left > 0; left--) {
      items.add(item.apply(this));
    }
    return items;
  }

  /** Reads named values, in the order in which they were written. */
  public <T> Map<String, T> getMap(Function<Decoder, T> value) {
    Map<String, T> entries = new LinkedHashMap<>();
    for (int left = count(); left > 0; left--) {
      entries.put(getString(), value.apply(this));
    }
    return entries;
  }

  private int count() {
    int count = getInt();
    need(count);
    return count;
  }

  private ByteBuffer need(int bytes) {
    if (bytes < 0 || bytes > in.remaining()) {
      throw new WireFormatException(
          "a field needs " + bytes + " bytes, but the message has " + in.remaining() + " left");
    }
    return in;
  }
}
