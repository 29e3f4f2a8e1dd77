package org.dl4jdist.collectives.transport;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.control.Control;
import org.dl4jdist.collectives.settings.Settings;

/** Two ranks with real connections and no progress engine: the test's one thread drives both. */
public final class RankPair implements AutoCloseable {
  /** What one rank has. */
  public record Rank(Control control, SelectorReactor reactor, Connector connector) {}

  /** Both ends of a connection. */
  public record Pipe(Sender sender, Receiver receiver) {}

  private final List<Rank> ranks = new ArrayList<>();
  private int lanes;

  public RankPair(Settings settings, Function<Control, List<Transport>> transports) {
    List<CompletableFuture<Control>> joining = new ArrayList<>();
    for (Settings own : settings.forThreads(2)) {
      joining.add(
          CompletableFuture.supplyAsync(
              () -> Control.join(own, Map.of()), task -> new Thread(task).start()));
    }
    for (CompletableFuture<Control> joined : joining) {
      Control control = joined.orTimeout(2, MINUTES).join();
      SelectorReactor reactor = new SelectorReactor(control);
      ranks.add(
          new Rank(control, reactor, new Connector(control, reactor, transports.apply(control))));
    }
  }

  public Rank rank(int number) {
    return ranks.get(number);
  }

  /** Makes a new connection from one rank to the other. */
  public Pipe connect(int from, FifoShape shape) {
    return connect(from, shape, Optional.empty(), Optional.empty());
  }

  /** Makes a new connection whose ends may have GPUs. */
  public Pipe connect(
      int from, FifoShape shape, Optional<DeviceSlots> sender, Optional<DeviceSlots> receiver) {
    Lane lane = new Lane(0, Lane.Use.HOST_COLLECTIVES, lanes++);
    var sending =
        rank(from).connector.connect(1 - from, true, new Request(lane, shape, List.of(), sender));
    var receiving =
        rank(1 - from)
            .connector
            .connect(from, false, new Request(lane, shape, List.of(), receiver));
    until(() -> sending.isDone() && receiving.isDone());
    return new Pipe(new Sender(sending.join()), new Receiver(receiving.join()));
  }

  /** Lets both ranks' connections move until a condition holds. */
  public void until(BooleanSupplier condition) {
    long deadline = System.nanoTime() + MINUTES.toNanos(2);
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("time left").isPositive();
      for (Rank rank : ranks) {
        assertThat(rank.control.failure()).isNull();
        rank.connector.catchUp();
        rank.connector.prepareToSleep();
        rank.reactor.nap();
      }
    }
  }

  /** Polls something that must not come true until a rank fails, and returns the failure. */
  public DistributedException untilFailure(int number, BooleanSupplier never) {
    long deadline = System.nanoTime() + MINUTES.toNanos(2);
    while (rank(number).control.failure() == null) {
      assertThat(deadline - System.nanoTime()).as("time left").isPositive();
      assertThat(never.getAsBoolean()).isFalse();
      rank(number).connector.prepareToSleep();
      rank(number).reactor.sleep(MILLISECONDS.toNanos(10));
    }
    return rank(number).control.failure();
  }

  @Override
  public void close() {
    for (Rank rank : ranks) {
      rank.connector.close();
      rank.reactor.close();
      rank.control.close();
    }
  }
}
