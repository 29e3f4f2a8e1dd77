package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Frames;
import org.dl4jdist.collectives.wire.WireFormatException;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's side of start-up: it collects one application for each rank, checks that they fit, and
 * then hands their links to a {@link Coordinator}. Used on the control thread only.
 */
final class Admission implements Link.Receiver {
  /** After a failure, ranks that are a little late still hear its cause. */
  static final Duration LAST_CALL = Duration.ofSeconds(2);

  private static final Duration REMINDER = Duration.ofSeconds(30);

  private final EventLoop loop;
  private final Settings settings;
  private final String release;
  private final Listener door;
  private final Set<Link> standing = new HashSet<>();
  private final long start = System.nanoTime();
  private final Map<Integer, Application> roster = new TreeMap<>();
  private final Map<Link, Application> seated = new HashMap<>();
  private final CompletableFuture<Boolean> everyoneTold = new CompletableFuture<>();
  private int told;
  private @Nullable ByteBuffer failure;
  private @Nullable Coordinator coordinator;

  Admission(EventLoop loop, Settings settings, String release, Listener door) {
    this.loop = loop;
    this.settings = settings;
    this.release = release;
    this.door = door;
  }

  void start() {
    door.serve(Intent.Kind.JOIN, new Listener.Service(Secret.forJoining(settings), this::greet));
    loop.after(REMINDER, this::remind);
  }

  private void greet(Handshake.Proved proved) {
    var link = new Link(loop, this);
    standing.add(link);
    link.attach(proved.channel());
  }

  Listener door() {
    return door;
  }

  /** Frees the port for a next group, and sends those who came for that one round again. */
  void close() {
    door.close();
    for (Link link : standing) {
      link.send(Op.AGAIN.frame());
      link.finish();
    }
  }

  /** The coordinator, once all ranks have arrived. */
  @Nullable Coordinator coordinator() {
    return coordinator;
  }

  /** Completes when as many ranks as the job has know that start-up failed. */
  CompletableFuture<Boolean> everyoneTold() {
    return everyoneTold;
  }

  @Override
  public void frame(Link link, Decoder frame) {
    switch (frame.getEnum(Op.class)) {
      case APPLY -> admit(link, Application.read(frame));
      case GIVE_UP -> fail(new CollectiveTimeoutException("Start-up timed out " + absentees()));
      default -> throw new WireFormatException("a rank spoke before it had joined");
    }
  }

  @Override
  public void ended(Link link, IOException cause) {
    standing.remove(link);
    Application gone = seated.get(link);
    if (gone != null) {
      fail(Failures.vanished(gone.rank(), gone, cause));
    }
    if (failure != null && ++told >= settings.size()) {
      everyoneTold.complete(true);
    }
  }

  private void admit(Link link, Application applicant) {
    standing.remove(link);
    Optional<String> conflict = applicant.conflict(settings, release).or(() -> twin(applicant));
    if (coordinator != null) {
      // The job runs, and a latecomer cannot hurt it. If its rank has left, it is that rank's
      // next group, which tries again until rank 0 has started it too.
      link.send(
          coordinator.hasLeft(applicant.rank())
              ? Op.AGAIN.frame()
              : Failures.frame(new DistributedException(conflict.orElseThrow())));
      link.finish();
      return;
    }
    conflict.ifPresent(reason -> fail(new DistributedException(reason)));
    if (failure != null) {
      link.send(failure);
      link.finish();
      return;
    }
    roster.put(applicant.rank(), applicant);
    seated.put(link, applicant);
    // The heartbeats let a rank that gives up know at once whether rank 0 is there to answer.
    link.watch(Link.NO_LIMIT);
    settings.log(Log.Subsystem.BOOTSTRAP).info("{} has arrived", applicant);
    if (roster.size() == settings.size()) {
      open();
    }
  }

  private Optional<String> twin(Application applicant) {
    return Optional.ofNullable(roster.get(applicant.rank()))
        .map(
            first ->
                "Duplicate rank: pid %s on %s and pid %s on %s both claim to be rank %s. Give each"
                        .formatted(
                            first.pid(),
                            first.host(),
                            applicant.pid(),
                            applicant.host(),
                            first.rank())
                    + " process its own RANK, and each job its own MASTER_PORT");
  }

  private void open() {
    ByteBuffer frame;
    try {
      frame =
          Frames.wrap(
              Op.ROSTER
                  .frame()
                  .putBytes(Secret.nonce())
                  .putList(roster.values(), (out, each) -> each.write(out))
                  .toBytes());
    } catch (WireFormatException e) {
      fail(new DistributedException("The ranks' cards are too large: " + e.getMessage()));
      return;
    }
    coordinator = new Coordinator(loop, settings, Application.peers(List.copyOf(roster.values())));
    for (Map.Entry<Link, Application> seat : seated.entrySet()) {
      coordinator.seat(seat.getValue().rank(), seat.getKey());
      seat.getKey().send(frame);
    }
    seated.clear();
  }

  private void fail(DistributedException cause) {
    if (failure == null && coordinator == null) {
      failure = Frames.wrap(Failures.frame(cause).toBytes());
      for (Link link : seated.keySet()) {
        link.send(failure);
        link.finish();
      }
    }
  }

  private void remind() {
    if (failure == null && coordinator == null) {
      settings.log(Log.Subsystem.INIT).warn("Still waiting {}", absentees());
      loop.after(REMINDER.multipliedBy(2), this::remind);
    }
  }

  private String absentees() {
    List<Integer> missing =
        IntStream.range(0, settings.size()).filter(r -> !roster.containsKey(r)).boxed().toList();
    return "after %s s with %s of %s ranks. Missing: %s. Check that each was started, with the same"
            .formatted(
                Math.round((System.nanoTime() - start) / 1e9),
                roster.size(),
                settings.size(),
                Peer.list(missing))
        + " MASTER_ADDR, MASTER_PORT and DL4J_DIST_TOKEN";
  }
}
