package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.algorithm.Protocol;
import org.dl4jdist.collectives.algorithm.Schedule;
import org.dl4jdist.collectives.algorithm.Schedule.Operand;
import org.dl4jdist.collectives.algorithm.Schedule.Peer;
import org.dl4jdist.collectives.transport.Connection;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.cuda.Link;

/** The ends of connections that one stream's kernels drive. Each is made when first named. */
final class Ends implements AutoCloseable {
  /** A link, and where the kernel keeps its place in it. */
  record End(Link link, long address) {}

  private record Key(Peer peer, boolean sending, Protocol protocol) {}

  private final Wiring wiring;
  private final Lane.Use use;
  private final Tables tables;
  private final Map<Key, CompletableFuture<Connection>> asked = new HashMap<>();
  private final Map<Key, End> made = new HashMap<>();

  Ends(Wiring wiring, Lane.Use use, Tables tables) {
    this.wiring = wiring;
    this.use = use;
    this.tables = tables;
  }

  /** Starts all the connections of a schedule at once. */
  CompletableFuture<?> connect(Schedule schedule, Protocol protocol) {
    List<CompletableFuture<Connection>> needed = new ArrayList<>();
    for (Schedule.Channel channel : schedule.channels()) {
      for (Schedule.Step step : channel.steps()) {
        ask(step.sources(), false, protocol, needed);
        ask(step.destinations(), true, protocol, needed);
      }
    }
    return CompletableFuture.allOf(needed.toArray(CompletableFuture<?>[]::new));
  }

  /** Returns an end whose connection has been made. */
  End get(Peer peer, boolean sending, Protocol protocol) {
    return made.computeIfAbsent(
        new Key(peer, sending, protocol),
        key -> {
          Link link = new Link(wiring.gpu(), connection(key).join());
          return new End(link, tables.add(link.describe(peer.rank(), protocol == Protocol.LL)));
        });
  }

  private void ask(
      List<Operand> operands,
      boolean sending,
      Protocol protocol,
      List<CompletableFuture<Connection>> needed) {
    for (Operand operand : operands) {
      if (operand instanceof Peer peer) {
        needed.add(connection(new Key(peer, sending, protocol)));
      }
    }
  }

  private CompletableFuture<Connection> connection(Key wanted) {
    return asked.computeIfAbsent(
        wanted,
        key ->
            wiring
                .group()
                .connect(
                    key.peer.rank(),
                    key.sending,
                    wiring.request(use, key.peer.link(), key.sending, key.protocol)));
  }

  @Override
  public void close() {
    made.values().forEach(end -> end.link.close());
  }
}
