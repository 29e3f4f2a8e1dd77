package org.dl4jdist.collectives.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Size;

class WireTest {
  @Property(seed = "1", tries = 100)
  void fieldsComeBackAsTheyWereWritten(
      @ForAll long number,
      @ForAll boolean flag,
      @ForAll byte[] bytes,
      @ForAll Thread.State constant,
      @ForAll @Size(max = 5) Map<@CharRange(from = 0, to = 0xD7FF) String, Integer> map) {
    var out = new Encoder().putLong(number).putBoolean(flag).putBytes(bytes).putEnum(constant);
    var in = new Decoder(out.putMap(map, Encoder::putInt).toBytes());
    assertThat(in.getLong()).isEqualTo(number);
    assertThat(in.getBoolean()).isEqualTo(flag);
    assertThat(in.getBytes()).isEqualTo(bytes);
    assertThat(in.getEnum(Thread.State.class)).isEqualTo(constant);
    assertThat(in.getMap(Decoder::getInt)).isEqualTo(map);
    assertThatThrownBy(in::getBoolean).isInstanceOf(WireFormatException.class);
  }

  @Property(seed = "2", tries = 200)
  void aCountPastTheEndIsRefusedBeforeAnythingIsAllocated(@ForAll int count) {
    byte[] message = new Encoder().putInt(count == 0 ? -1 : count).toBytes();
    assertThatThrownBy(new Decoder(message)::getBytes).isInstanceOf(WireFormatException.class);
    assertThatThrownBy(() -> new Decoder(message).getList(Decoder::getInt))
        .isInstanceOf(WireFormatException.class);
  }

  @Property(seed = "3", tries = 100)
  void framesSurviveAnyFragmentation(
      @ForAll @Size(max = 6) List<byte[]> messages, @ForAll long seed) throws IOException {
    var stream = new ByteArrayOutputStream();
    for (byte[] message : messages) {
      stream.write(Frames.wrap(message).array());
    }
    var channel = new Trickle(ByteBuffer.wrap(stream.toByteArray()), new Random(seed));
    var frames = new Frames(Frames.MAX_BYTES);
    for (byte[] message : messages) {
      assertThat(next(frames, channel)).isEqualTo(message);
    }
    assertThatThrownBy(() -> next(frames, channel)).isInstanceOf(EOFException.class);
  }

  @Property(seed = "4", tries = 200)
  void aLengthIsRefusedExactlyWhenItIsPastTheLimit(@ForAll int length) {
    var channel = new Trickle(ByteBuffer.allocate(4).putInt(0, length | 1), new Random(length));
    assertThatThrownBy(() -> next(new Frames(1000), channel))
        .isInstanceOf(
            length < 0 || length >= 1000 ? WireFormatException.class : EOFException.class);
  }

  private static byte[] next(Frames frames, Trickle channel) throws IOException {
    byte[] message = null;
    while (message == null) {
      message = frames.read(channel);
    }
    return message;
  }

  /** Gives out a few bytes at a time, and sometimes none. */
  private record Trickle(ByteBuffer source, Random random) implements ReadableByteChannel {
    @Override
    public int read(ByteBuffer target) {
      if (!source.hasRemaining()) {
        return -1;
      }
      byte[] part =
          new byte[Math.min(random.nextInt(7), Math.min(source.remaining(), target.remaining()))];
      source.get(part);
      target.put(part);
      return part.length;
    }

    @Override
    public boolean isOpen() {
      return true;
    }

    @Override
    public void close() {}
  }
}
