package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.dl4jdist.collectives.CollectiveTimeoutException;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.rendezvous.Host;
import org.dl4jdist.collectives.rendezvous.Placement.Launcher;
import org.dl4jdist.collectives.rendezvous.Polling;
import org.dl4jdist.collectives.settings.Log;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.settings.Variable;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.WireFormatException;
import org.jspecify.annotations.Nullable;

/** One rank's way into a job: reach rank 0, apply, and wait for the roster. */
final class Joining {
  /** An address that leads nowhere must not use up the time of the next one. */
  private static final Duration REACH = Duration.ofSeconds(3);

  /** Rank 0's time to say who is missing. */
  private static final Duration LAST_WORD = Duration.ofSeconds(5);

  private static final Duration REMINDER = Duration.ofSeconds(30);

  private final Settings settings;
  private final Map<String, byte[]> card;
  private final String release;
  private final Meeting meeting;
  private final Duration timeout;
  private final Log log;
  private final Thread owner = Thread.currentThread();
  private final long start = System.nanoTime();
  private final EventLoop loop;
  private volatile CompletableFuture<Optional<Member>> joined = new CompletableFuture<>();
  private volatile @Nullable Admission admission;
  private String obstacle = "it has not said where it is, or its name is unknown";
  private boolean reminded;

  private Joining(
      Settings settings,
      Map<String, byte[]> card,
      String release,
      Meeting meeting,
      Duration timeout) {
    this.settings = settings;
    this.card = card;
    this.release = release;
    this.meeting = meeting;
    this.timeout = timeout;
    this.log = settings.log(Log.Subsystem.INIT);
    this.loop =
        EventLoop.start(
            "dl4j-dist-control-" + settings.rank(), e -> joined.completeExceptionally(e));
  }

  static Control join(Settings settings, Map<String, byte[]> card, String release) {
    long cardBytes = card.values().stream().mapToLong(value -> value.length).sum();
    if (cardBytes > Control.MAX_CARD_BYTES) {
      throw new IllegalArgumentException(
          "A card of " + cardBytes + " bytes is past the limit of " + Control.MAX_CARD_BYTES);
    }
    advise(settings, release);
    BaseControl control;
    if (settings.size() == 1) {
      var alone = Application.of(settings, release, "", 0, Map.copyOf(card));
      control = new Solo(settings, Application.peers(List.of(alone)));
    } else {
      Duration timeout = settings.get(Variable.JOIN_TIMEOUT).orElse(settings.timeout());
      try (Meeting meeting = Meeting.of(settings, timeout)) {
        control = new Joining(settings, card, release, meeting, timeout).run();
      } catch (IOException e) {
        throw new DistributedException("Rank " + settings.rank() + " cannot join the job: " + e, e);
      }
    }
    control.leaveOnExit();
    return control;
  }

  private static void advise(Settings settings, String release) {
    Log log = settings.log(Log.Subsystem.ENV);
    log.info("Started by {}: {}", settings.placement().launcher(), settings);
    if (settings.rank() == 0) {
      if (settings.get(Variable.DEBUG) != Log.Level.WARN) {
        log.log(Log.Level.VERSION, "dl4j-distributed {}", release);
      }
      settings.warnings().forEach(warning -> log.warn("{}", warning));
      settings.ignored().forEach(name -> log.info("{} is ignored", Log.printable(name)));
    }
    Launcher launcher = settings.placement().launcher();
    boolean binds = List.of(Launcher.OPEN_MPI, Launcher.MPICH, Launcher.SLURM).contains(launcher);
    if (binds && settings.placement().localRank().orElse(0) == 0) {
      Host.pinnedCore()
          .ifPresent(
              core ->
                  log.warn(
                      "The launcher has pinned this rank to one core ({}), which all its threads"
                          + " must share. Pass {}",
                      core,
                      launcher == Launcher.SLURM
                          ? "--cpus-per-task to srun"
                          : "--bind-to none to mpirun"));
    }
  }

  private Member run() throws IOException {
    boolean succeeded = false;
    try {
      List<InetSocketAddress> ownWay = settings.rank() == 0 ? List.of(openDoor()) : List.of();
      Member member =
          Polling.until(
                  timeout, () -> attempt(ownWay.isEmpty() ? meeting.addresses(patience()) : ownWay))
              .orElseThrow(this::unreachable);
      succeeded = true;
      log.info("Joined {} ranks through {}", settings.size(), meeting);
      if (!ownWay.isEmpty()) {
        announce(member, ownWay.get(0));
      }
      return member;
    } finally {
      if (!succeeded) {
        lastCall();
        loop.stop();
        loop.awaitEnd(LAST_WORD);
      }
    }
  }

  private InetSocketAddress openDoor() throws IOException {
    Meeting.Door opened = meeting.open(loop);
    var admitting = new Admission(loop, settings, release, opened.listener());
    admission = admitting;
    loop.execute(admitting::start);
    return opened.ownWay();
  }

  private void announce(Member member, InetSocketAddress door) {
    if (!meeting.isLocal() && !settings.isSet(Variable.TOKEN)) {
      log.warn(
          "This job listens on the network and has no secret, so anyone who can reach it can join"
              + " it. Set DL4J_DIST_TOKEN to the same random text on every rank");
    }
    if (settings.store().isEmpty()) {
      RunningJob.register(member, door);
    }
  }

  private void lastCall() {
    Admission admitting = admission;
    if (admitting != null) {
      try {
        Futures.await(admitting.everyoneTold(), Admission.LAST_CALL);
      } catch (IOException e) {
        log.info("Not every rank has heard why start-up failed");
      }
    }
  }

  private Optional<Member> attempt(List<InetSocketAddress> addresses) throws IOException {
    var intent = new Intent(Intent.Kind.JOIN, settings.rank(), "");
    for (InetSocketAddress address : addresses) {
      String where = Interfaces.describe(address);
      Duration wait = Collections.max(List.of(left(), REACH));
      SocketChannel channel;
      try {
        var dialed =
            Handshake.dial(loop, address, intent, Secret.forJoining(settings), REACH, wait);
        channel = Futures.await(dialed, wait.plus(LAST_WORD)).channel();
      } catch (Handshake.RefusedException e) {
        throw new DistributedException(
            "Rank %s cannot join the job at %s: %s"
                .formatted(settings.rank(), where, e.getMessage()));
      } catch (IOException e) {
        obstacle = where + ": " + e.getMessage();
        continue;
      }
      return apply(channel);
    }
    if (!reminded && timeout.minus(left()).compareTo(REMINDER) > 0) {
      reminded = true;
      log.warn("Still looking for rank 0 through {} ({})", meeting, obstacle);
    }
    return Optional.empty();
  }

  /** Returns nothing if rank 0 is still in an earlier group. */
  private Optional<Member> apply(SocketChannel channel) throws IOException {
    InetAddress own = meeting.listeningAddress(channel.socket().getLocalAddress());
    Listener listener = Listener.inRange(loop, settings, own);
    Optional<Member> member = Optional.empty();
    try {
      String address = own == null ? "" : Interfaces.text(own);
      log.info(
          "Listening on {}, port {}", own == null ? "all interfaces" : address, listener.port());
      var application = Application.of(settings, release, address, listener.port(), card);
      joined = new CompletableFuture<>();
      var waiting = new Waiting(listener, channel.socket().getInetAddress(), joined);
      var link = new Link(loop, waiting);
      link.send(application.write(Op.APPLY.frame()));
      loop.execute(
          () -> {
            link.attach(channel);
            link.watch(Link.NO_LIMIT);
            loop.after(left(), () -> waiting.giveUp(link));
          });
      member = Futures.await(joined, left().plus(LAST_WORD));
      return member;
    } catch (SocketTimeoutException e) {
      obstacle = "it took the connection and then fell silent, so it is frozen or cut off";
      throw unreachable();
    } finally {
      if (member.isEmpty()) {
        listener.close();
      }
    }
  }

  /** The link's receiver until the roster comes. */
  private final class Waiting implements Link.Receiver {
    private final Listener listener;
    private final InetAddress rankZero;
    private final CompletableFuture<Optional<Member>> outcome;

    Waiting(Listener listener, InetAddress rankZero, CompletableFuture<Optional<Member>> outcome) {
      this.listener = listener;
      this.rankZero = rankZero;
      this.outcome = outcome;
    }

    @Override
    public void frame(Link link, Decoder frame) {
      switch (frame.getEnum(Op.class)) {
        case ROSTER -> enter(link, frame.getBytes(), frame.getList(Application::read));
        case ABORT -> outcome.completeExceptionally(Failures.read(frame));
        case AGAIN -> outcome.complete(Optional.empty());
        default -> throw new WireFormatException("rank 0 spoke before the roster");
      }
    }

    @Override
    public void ended(Link link, IOException cause) {
      outcome.completeExceptionally(
          cause instanceof SocketTimeoutException ? cause : Failures.vanished(0, "rank 0", cause));
    }

    /** Asks rank 0 who is missing. If that has long been silent, the link ends at its next beat. */
    void giveUp(Link link) {
      if (!outcome.isDone()) {
        link.send(Op.GIVE_UP.frame());
        link.watch(Duration.ZERO);
      }
    }

    private void enter(Link link, byte[] session, List<Application> roster) {
      var addresses = roster.stream().map(each -> each.socketAddress(rankZero)).toList();
      var sockets = new Sockets(loop, settings, session, addresses);
      List<Peer> peers = Application.peers(roster);
      Admission admitting = admission;
      Coordinator coordinator = admitting == null ? null : admitting.coordinator();
      var member = new Member(loop, settings, peers, owner, sockets, link, coordinator);
      member.start();
      listener.serve(Intent.Kind.DATA, sockets.service());
      if (admitting != null) {
        admitting.door().serve(Intent.Kind.OBSERVE, member.observers());
        member.onLeaving(admitting::close);
      }
      outcome.complete(Optional.of(member));
    }
  }

  private CollectiveTimeoutException unreachable() {
    return new CollectiveTimeoutException(
        "Start-up timed out after %s s. Missing: rank 0, which rank %s looked for through %s (%s)"
            .formatted(timeout.toMillis() / 1e3, settings.rank(), meeting, obstacle));
  }

  private Duration left() {
    Duration left = timeout.minusNanos(System.nanoTime() - start);
    return left.isNegative() ? Duration.ZERO : left;
  }

  private Duration patience() {
    return left().compareTo(REACH) < 0 ? left() : REACH;
  }
}
