package org.dl4jdist.collectives.control;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.control.Job.PATIENCE;
import static org.dl4jdist.collectives.control.Job.assertTalks;
import static org.dl4jdist.collectives.control.Job.await;
import static org.dl4jdist.collectives.control.Job.freePort;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.dl4jdist.collectives.rendezvous.Polling;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Frames;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Unwanted callers at the loopback ports of jobs that these tests start. */
class StrangersTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final List<Socket> opened = new ArrayList<>();

  @AfterEach
  void hangUp() {
    opened.forEach(EventLoop::discard);
  }

  @Test
  void strangersAtTheMasterPortDoNotHoldUpStartUp() throws Exception {
    int port = freePort();
    Settings.Builder settings = Job.at(port, 2);
    try (Job job = Job.of(List.of(settings.rank(0).build()))) {
      pester(port);
      job.start(settings.rank(1).build());
      assertTalks(job.get(1), job.get(0));
    }
  }

  @Test
  void strangersAtADataPortDoNotDisturbTheJob() throws Exception {
    try (Job job = Job.of(2);
        SocketChannel first = await(job.get(0).dial(1, "first"))) {
      pester(first.socket().getPort());
      await(job.get(0).dial(1, "second")).close();
      await(job.get(1).accept(0, "second")).close();
      assertTalks(job.get(0), job.get(1));
    }
  }

  /** Leaves more silent connections open than a port keeps, and sees the noisy ones dropped. */
  private void pester(int port) throws IOException {
    byte[] noise = new byte[10_000];
    new Random(3).nextBytes(noise);
    for (byte[] bytes :
        List.of(
            "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(ISO_8859_1),
            noise,
            new byte[] {0x7f, -1, -1, -1},
            new byte[] {-1, -1, -1, -1},
            Frames.wrap(new byte[100]).array())) {
      Socket socket = connect(port);
      socket.getOutputStream().write(bytes);
      assertDropped(socket);
    }
    Socket oldest = connect(port);
    for (int i = 0; i < Listener.MAX_STRANGERS + 10; i++) {
      connect(port);
    }
    assertDropped(oldest);
  }

  private static void assertDropped(Socket socket) throws IOException {
    try {
      assertThat(socket.getInputStream().readAllBytes()).hasSizeLessThan(100);
    } catch (SocketException e) {
      assertThat(e).hasMessageContaining("reset");
    }
  }

  private Socket connect(int port) throws IOException {
    Socket socket =
        Polling.until(
                PATIENCE,
                () -> {
                  try {
                    return Optional.of(new Socket(LOOPBACK, port));
                  } catch (ConnectException e) {
                    return Optional.empty();
                  }
                })
            .orElseThrow();
    socket.setSoTimeout((int) PATIENCE.toMillis());
    opened.add(socket);
    return socket;
  }

  @Test
  void ranksOfAnotherJobAreTurnedAwayAndTheJobStillForms() throws Exception {
    Settings.Builder settings = Job.at(freePort(), 2);
    try (Job job = Job.of(List.of(settings.rank(0).build()))) {
      Settings second = settings.rank(1).build();
      for (Settings other :
          List.of(
              second.toBuilder().token("another secret").build(),
              second.toBuilder().token("").build(),
              second.toBuilder().set("TORCHELASTIC_RUN_ID", "another job").build())) {
        assertThatThrownBy(() -> Control.join(other, Map.of()))
            .hasMessageContainingAll("another job", "DL4J_DIST_TOKEN")
            .hasMessageNotContaining("another secret");
      }
      job.start(second);
      assertTalks(job.get(1), job.get(0));

      assertThatThrownBy(() -> Control.join(second, Map.of()))
          .hasMessageContaining("Duplicate rank");
      assertTalks(job.get(1), job.get(0));
    }
  }

  @Test
  void theSecretIsNotSentAndARecordedProofIsWorthless() throws Exception {
    int port = freePort();
    Settings.Builder settings = Job.at(port, 2);
    try (Job job = Job.of(List.of(settings.rank(0).build()));
        var relay = new ServerSocket(0, 1, LOOPBACK)) {
      relay.setSoTimeout((int) PATIENCE.toMillis());
      Settings second = settings.rank(1).build();
      var relayed = job.start(second.toBuilder().master("127.0.0.1", relay.getLocalPort()).build());
      var seen = new ByteArrayOutputStream();
      try (Socket dialer = relay.accept()) {
        Socket listener = connect(port);
        seen.write(write(dialer, read(listener)));
        byte[] proof = read(dialer);
        seen.write(write(listener, proof));
        seen.write(read(listener));

        Socket again = connect(port);
        read(again);
        write(again, proof);
        assertThat(read(again)).as("an empty answer").isEqualTo(new byte[4]);

        write(dialer, new byte[4]);
        assertThat(Job.thrownBy(relayed))
            .as("a listener must prove itself too")
            .hasMessageContaining("another job");
      }
      assertThat(seen.toString(ISO_8859_1))
          .doesNotContain(second.get(Variable.TOKEN).orElseThrow())
          .doesNotContain(new String(Secret.forJoining(second).key(), ISO_8859_1));
      await(job.start(second));
    }
  }

  private static byte[] read(Socket socket) throws IOException {
    var in = new DataInputStream(socket.getInputStream());
    return in.readNBytes(in.readInt());
  }

  private static byte[] write(Socket socket, byte[] message) throws IOException {
    socket.getOutputStream().write(Frames.wrap(message).array());
    return message;
  }

  @Test
  void onlyThoseWithTheSecretOrTheOwnersNoteMayWatchAJob() throws Exception {
    int port = freePort();
    Settings.Builder settings = Job.at(port, 2);
    var address = new InetSocketAddress(LOOPBACK, port);
    try (Job job = Job.of(List.of(settings.rank(0).build(), settings.rank(1).build()))) {
      assertTalks(job.get(1), job.get(0));
      RunningJob noted =
          RunningJob.onThisMachine().stream()
              .filter(it -> it.port() == port)
              .findAny()
              .orElseThrow();
      assertThat(noted.survey(PATIENCE).answers()).containsKey(0);
      assertThat(RunningJob.at(address, settings.build()).survey(PATIENCE).answers())
          .containsKey(0);
      assertThatThrownBy(() -> RunningJob.at(address, Settings.defaults()).survey(PATIENCE))
          .hasMessageContaining("DL4J_DIST_TOKEN");
    }
    assertThat(RunningJob.onThisMachine()).noneMatch(it -> it.port() == port);
  }
}
