package org.dl4jdist.collectives.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.dl4jdist.collectives.control.Job.PATIENCE;
import static org.dl4jdist.collectives.control.Job.assertTalks;
import static org.dl4jdist.collectives.control.Job.await;
import static org.dl4jdist.collectives.control.Job.failureOf;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.junit.jupiter.api.Test;

class ControlTest {
  @Test
  void everyRankKnowsEveryCardAndNode() throws Exception {
    List<String> hosts = List.of("b", "a", "b", "c", "a");
    List<Settings> ranks =
        Settings.defaults().forThreads(5).stream()
            .map(each -> each.toBuilder().set(Variable.HOSTID, hosts.get(each.rank())).build())
            .toList();
    try (Job job = Job.of(ranks)) {
      for (int rank = 0; rank < 5; rank++) {
        List<Peer> peers = job.get(rank).peers();
        assertThat(peers).extracting(Peer::node).containsExactly(0, 1, 0, 2, 1);
        assertThat(peers)
            .extracting(peer -> (int) peer.card().get("twice")[0])
            .containsExactly(0, 2, 4, 6, 8);
        assertThat(job.get(rank).localRank()).isEqualTo(List.of(0, 0, 1, 0, 1).get(rank));
      }
    }
  }

  @Test
  void aJobOfOneNeedsNoLauncher() throws Exception {
    try (Control alone = Control.join(Settings.defaults(), Map.of())) {
      assertThat(alone.peers()).hasSize(1);
      assertTalks(alone, alone);
      assertThat(alone.abort(new IllegalStateException("oops"))).hasMessageContaining("rank 0");
    }
  }

  @Test
  void sixtyFourRanksJoinWithOneThreadEach() throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    try (Job job = Job.of(64)) {
      assertTalks(job.get(63), job.get(17));
      assertThat(await(job.get(40).survey(PATIENCE)).answers()).hasSize(64);
      assertThat(controlThreadsBut(before)).hasSize(64);
    }
    assertThat(controlThreadsBut(before)).isEmpty();
  }

  private static List<Thread> controlThreadsBut(Set<Thread> known) {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(
            thread -> thread.getName().startsWith("dl4j-dist-control") && !known.contains(thread))
        .toList();
  }

  @Test
  void messagesWaitForTheirHandlerAndLargeOnesArriveWhole() throws Exception {
    byte[] large = new byte[8 << 20];
    new Random(1).nextBytes(large);
    try (Job job = Job.of(3)) {
      job.get(1).send(2, "early", large);
      assertTalks(job.get(1), job.get(2));
      var received = new CompletableFuture<byte[]>();
      job.get(2).onMessage("early", (from, payload) -> received.complete(payload));
      assertThat(await(received)).isEqualTo(large);
    }
  }

  @Test
  void dataSocketsAreMatchedByPeerAndPurposeInEitherOrder() throws Exception {
    try (Job job = Job.of(3)) {
      Future<SocketChannel> expected = job.get(2).accept(1, "a");
      try (SocketChannel b = await(job.get(1).dial(2, "b"));
          SocketChannel other = await(job.get(0).dial(2, "a"));
          SocketChannel a = await(job.get(1).dial(2, "a"))) {
        a.write(ByteBuffer.wrap(new byte[] {1}));
        b.write(ByteBuffer.wrap(new byte[] {2}));
        other.write(ByteBuffer.wrap(new byte[] {3}));
        assertThat(firstByte(expected)).isEqualTo(1);
        assertThat(firstByte(job.get(2).accept(1, "b"))).isEqualTo(2);
        assertThat(firstByte(job.get(2).accept(0, "a"))).isEqualTo(3);
      }
    }
  }

  private static int firstByte(Future<SocketChannel> socket) throws Exception {
    try (SocketChannel channel = await(socket)) {
      channel.configureBlocking(true);
      channel.socket().setSoTimeout((int) PATIENCE.toMillis());
      return channel.socket().getInputStream().read();
    }
  }

  @Test
  void anAbortReachesEveryRankWithTheFirstCauseAndItsStack() throws Exception {
    try (Job job = Job.of(3)) {
      Future<SocketChannel> pending = job.get(0).accept(1, "never");
      job.get(2).abort(new IllegalStateException("the disk is full"));
      job.get(2).abort(new IllegalStateException("a later one"));
      job.get(2).close();
      for (int rank = 0; rank < 3; rank++) {
        assertThat(failureOf(job.get(rank)))
            .isInstanceOfSatisfying(
                RankFailedException.class, e -> assertThat(e.rank()).isEqualTo(2))
            .hasMessageContainingAll("rank 2", "the disk is full")
            .hasStackTraceContaining("anAbortReachesEveryRank");
      }
      assertThat(Job.thrownBy(pending)).hasMessageContaining("the disk is full");
    }
  }

  @Test
  void ourOwnExceptionsKeepTheirTypeEvenWhenRankZeroLeavesAtOnce() throws Exception {
    try (Job job = Job.of(2)) {
      job.get(0).abort(new CallMismatchException("3 against 4"));
      job.get(0).close();
      assertThat(failureOf(job.get(1)))
          .isInstanceOf(CallMismatchException.class)
          .hasMessage("3 against 4");
    }
  }

  @Test
  void aHandlerThatThrowsFailsTheJob() throws Exception {
    try (Job job = Job.of(2)) {
      job.get(1).onMessage("short", (from, payload) -> new Decoder(payload).getLong());
      job.get(0).send(1, "short", new byte[3]);
      assertThat(failureOf(job.get(0))).hasMessageContainingAll("rank 1", "needs 8 bytes");
    }
  }

  @Test
  void leavingIsQuietUntilTheRankIsNeeded() throws Exception {
    try (Job job = Job.of(3)) {
      job.get(1).farewell(() -> new byte[] {7});
      job.get(1).close();
      var departure = new CompletableFuture<Departure>();
      job.get(2).onDeparture(departure::complete);
      assertThat(await(departure).farewell()).containsExactly(7);
      assertTalks(job.get(2), job.get(0));

      job.get(2).lost(1, new IOException("end of stream"));
      assertThat(failureOf(job.get(0))).hasMessageContainingAll("rank 1", "closed its group");
    }
  }

  @Test
  void aBrokenConnectionWithNoOtherCauseBlamesThePeer() throws Exception {
    try (Job job = Job.of(2)) {
      job.get(0).lost(1, new IOException("no route"));
      assertThat(failureOf(job.get(1)))
          .hasMessageContainingAll("rank 1", "cannot be reached from rank 0", "no route");
    }
  }

  @Test
  void theOthersGoOnWhileCoordinatorsLeaveAndNoMessageIsLost() throws Exception {
    try (Job job = Job.of(5)) {
      List<Integer> received = new ArrayList<>();
      job.get(4).onMessage("count", (from, payload) -> received.add(new Decoder(payload).getInt()));
      Future<?> leaving =
          Job.inBackground(
              () -> {
                for (int rank = 0; rank < 3; rank++) {
                  job.get(rank).close();
                }
                return true;
              });
      int sent = 0;
      for (; !leaving.isDone(); sent++) {
        job.get(3).send(4, "count", new Encoder().putInt(sent).toBytes());
        Thread.sleep(0, 100_000);
      }
      await(leaving);
      assertTalks(job.get(3), job.get(4));
      assertThat(received).isEqualTo(IntStream.range(0, sent).boxed().toList());

      job.get(4).abort(new IllegalStateException("still heard"));
      assertThat(failureOf(job.get(3))).hasMessageContaining("still heard");
    }
  }

  @Test
  void ranksThatLeaveAtRandomMomentsFailNobody() throws Exception {
    var random = new Random(2);
    for (int round = 0; round < 8; round++) {
      try (Job job = Job.of(6)) {
        List<Future<Control>> closed = new ArrayList<>();
        for (int rank = 0; rank < 6; rank++) {
          Control control = job.get(rank);
          int delay = random.nextInt(1 + 40 * rank);
          closed.add(
              Job.inBackground(
                  () -> {
                    Thread.sleep(delay);
                    control.close();
                    return control;
                  }));
        }
        for (Future<Control> rank : closed) {
          assertThat(await(rank).failure()).isNull();
        }
      }
    }
  }

  @Test
  void theStoreIsSharedWhileRankZeroIsThere() throws Exception {
    try (Job job = Job.of(3)) {
      assertThat(job.get(1).store().get("id", Duration.ZERO)).isEmpty();
      var waiting = Job.inBackground(() -> job.get(1).store().get("id", PATIENCE));
      job.get(2).store().set("id", new byte[] {4, 2});
      assertThat(await(waiting).orElseThrow()).containsExactly(4, 2);

      job.get(0).close();
      assertThatThrownBy(() -> job.get(1).store().get("id", PATIENCE))
          .hasMessageContaining("rank 0");
    }
  }

  @Test
  void aSurveyHasEachRanksFactsAndLeavesOutThoseThatLeft() throws Exception {
    try (Job job = Job.of(3)) {
      job.get(1).publish(Survey.STEP, () -> 12);
      job.get(2).close();
      Survey survey = await(job.get(0).survey(PATIENCE));
      assertThat(survey.answers()).containsOnlyKeys(0, 1);
      assertThat(survey.silent()).isEmpty();
      assertThat(survey.fact(1, Survey.STEP)).contains("12");
      assertThat(Long.parseLong(survey.fact(1, Survey.MEMORY_BYTES).orElseThrow())).isPositive();
    }
  }
}
