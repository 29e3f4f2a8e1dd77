package org.dl4jdist.collectives.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.WireFormatException;

class ParsersTest {
  private static final List<Function<Decoder, ?>> PARSERS =
      List.of(Application::read, Intent::read, Failures::read, Surveys::read);

  private static final List<byte[]> SAMPLES =
      List.of(
          Application.of(Settings.defaults(), "1", "::1", 7, Map.of("k", new byte[3]))
              .write(new Encoder())
              .toBytes(),
          new Intent(Intent.Kind.DATA, 3, "ring").write(new Encoder()).toBytes(),
          body(Failures.frame(new RankFailedException(1, "gone", null)).toBytes()),
          Surveys.write(new Survey(Map.of(0, Map.of("a", "b")), List.of(1))).toBytes());

  private static byte[] body(byte[] frame) {
    return Arrays.copyOfRange(frame, Integer.BYTES, frame.length);
  }

  @Property(seed = "1", tries = 300)
  void aDamagedMessageIsReadOrRefusedCleanly(
      @ForAll int where, @ForAll byte value, @ForAll boolean cut) {
    for (int i = 0; i < PARSERS.size(); i++) {
      byte[] sample = SAMPLES.get(i);
      int at = Math.floorMod(where, sample.length);
      byte[] damaged = Arrays.copyOf(sample, cut ? at : sample.length);
      if (!cut) {
        damaged[at] = value;
      }
      Function<Decoder, ?> parser = PARSERS.get(i);
      Throwable thrown = catchThrowable(() -> parser.apply(new Decoder(damaged)));
      if (cut || thrown != null) {
        assertThat(thrown).isInstanceOf(WireFormatException.class);
      }
    }
  }

  @Property(seed = "2", tries = 300)
  void anyBytesInAStoreGiveAtMostAFewAddresses(@ForAll byte[] bytes, @ForAll short port) {
    assertThat(Meeting.Published.read(bytes)).hasSizeLessThan(65);
    byte[] framed = new Encoder().putInt(port).putInt(1).putBytes(bytes).toBytes();
    boolean valid = port >= 0 && (bytes.length == 4 || bytes.length == 16);
    assertThat(Meeting.Published.read(framed)).hasSize(valid ? 1 : 0);
  }

  @Example
  void longRunsOfRanksAreShortened() {
    assertThat(Peer.list(List.of(3))).isEqualTo("rank 3");
    assertThat(Peer.list(List.of(1, 2, 3, 5, 6, 7, 8, 10))).isEqualTo("ranks 1-3, 5-8, 10");
  }
}
