package org.dl4jdist.collectives.control;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Settings;

/** The control channels of ranks that are threads of the test's JVM. */
final class Job implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(120);

  private final List<Future<Control>> ranks = new ArrayList<>();

  static Job of(int size) {
    return of(Settings.defaults().forThreads(size));
  }

  static Job of(List<Settings> ranks) {
    var job = new Job();
    ranks.forEach(job::start);
    return job;
  }

  /** Settings for ranks that meet at a loopback port, with a secret of their own. */
  static Settings.Builder at(int port, int size) {
    return Settings.builder()
        .master("127.0.0.1", port)
        .size(size)
        .timeout(PATIENCE)
        .token(UUID.randomUUID().toString());
  }

  /** A free port below the range from which the system serves other sockets meanwhile. */
  static int freePort() throws IOException {
    for (int attempt = 0; ; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(10000, 20000);
      try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
        return socket.getLocalPort();
      } catch (IOException e) {
        if (attempt == 100) {
          throw e;
        }
      }
    }
  }

  static <T> Future<T> inBackground(Callable<T> task) {
    var future = new FutureTask<>(task);
    var thread = new Thread(future);
    thread.setDaemon(true);
    thread.start();
    return future;
  }

  static <T> T await(Future<T> future) throws Exception {
    return future.get(PATIENCE.toSeconds(), SECONDS);
  }

  static Throwable thrownBy(Future<?> future) {
    Throwable thrown = catchThrowable(() -> await(future));
    assertThat(thrown).isInstanceOf(ExecutionException.class);
    return thrown.getCause();
  }

  static DistributedException failureOf(Control rank) throws Exception {
    var failure = new CompletableFuture<DistributedException>();
    rank.onFailure(failure::complete);
    return await(failure);
  }

  /** Passes a message from one rank to another, which shows that both still work. */
  static void assertTalks(Control from, Control to) throws Exception {
    String topic = UUID.randomUUID().toString();
    var sender = new CompletableFuture<Integer>();
    to.onMessage(topic, (rank, payload) -> sender.complete(rank));
    to.onFailure(sender::completeExceptionally);
    from.send(to.rank(), topic, new byte[0]);
    assertThat(await(sender)).isEqualTo(from.rank());
    assertThat(from.failure()).isNull();
  }

  Future<Control> start(Settings settings) {
    Map<String, byte[]> card = Map.of("twice", new byte[] {(byte) (2 * settings.rank())});
    return add(() -> Control.join(settings, card));
  }

  Future<Control> add(Callable<Control> joining) {
    Future<Control> rank = inBackground(joining);
    ranks.add(rank);
    return rank;
  }

  /** The rank that was started as number {@code index}, once it has joined. */
  Control get(int index) throws Exception {
    return await(ranks.get(index));
  }

  Throwable refusal(int index) {
    return thrownBy(ranks.get(index));
  }

  @Override
  public void close() {
    for (int i = ranks.size() - 1; i >= 0; i--) {
      Future<Control> rank = ranks.get(i);
      // A rank that failed to join has nothing to close.
      catchThrowable(() -> await(rank).close());
    }
  }
}
