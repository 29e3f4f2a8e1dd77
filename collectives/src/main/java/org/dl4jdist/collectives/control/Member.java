package org.dl4jdist.collectives.control;

import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.RankFailedException;
import org.dl4jdist.collectives.rendezvous.Store;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.wire.Encoder;
import org.jspecify.annotations.Nullable;

/**
 * The control channel of a rank with peers. Public methods hand their work to the control thread.
 */
final class Member extends BaseControl {
  private static final Duration BENEFIT_OF_THE_DOUBT = Duration.ofSeconds(1);
  private static final Duration SLACK = Duration.ofSeconds(10);

  private final EventLoop loop;
  private final Sockets sockets;
  private final Map<Integer, Departure> departures = new LinkedHashMap<>();
  private final List<Consumer<Departure>> departureListeners = new ArrayList<>();
  private final List<Runnable> cleanups = new ArrayList<>();
  private final Uplink uplink;
  private final Surveys surveys;
  private final TcpStore store;
  private volatile Supplier<byte[]> farewell = () -> new byte[0];

  Member(
      EventLoop loop,
      Settings settings,
      List<Peer> peers,
      Thread owner,
      Sockets sockets,
      Link link,
      @Nullable Coordinator coordinator) {
    super(settings, peers, owner);
    this.loop = loop;
    this.sockets = sockets;
    this.uplink = new Uplink(loop, this, sockets, link, coordinator);
    this.surveys = new Surveys(loop, this);
    this.store = new TcpStore(this);
  }

  /** Takes over the link, on the control thread. */
  void start() {
    loop.onError(this::abort);
    uplink.start();
    surveys.start();
    store.start();
  }

  /** Runs a task on the control thread when this rank leaves. */
  void onLeaving(Runnable cleanup) {
    post(() -> cleanups.add(cleanup));
  }

  @Override
  void post(Runnable task) {
    loop.execute(task);
  }

  @Override
  void spread(DistributedException cause) {
    post(() -> uplink.send(Failures.frame(cause)));
  }

  @Override
  public void send(int peer, String topic, byte[] payload) {
    Objects.checkIndex(peer, size());
    Encoder frame = Op.MESSAGE.frame().putInt(peer).putString(topic).putBytes(payload);
    post(() -> uplink.send(frame));
  }

  @Override
  public Store store() {
    return store;
  }

  @Override
  public CompletableFuture<SocketChannel> dial(int peer, String purpose) {
    Objects.checkIndex(peer, size());
    CompletableFuture<SocketChannel> socket = promise();
    post(() -> sockets.dial(peer, purpose, it -> hand(it, socket), cause -> lost(peer, cause)));
    return socket;
  }

  @Override
  public CompletableFuture<SocketChannel> accept(int peer, String purpose) {
    Objects.checkIndex(peer, size());
    CompletableFuture<SocketChannel> socket = promise();
    post(() -> sockets.accept(peer, purpose, it -> hand(it, socket)));
    return socket;
  }

  private void hand(SocketChannel channel, CompletableFuture<SocketChannel> socket) {
    loop.release(channel);
    if (!socket.complete(channel)) {
      EventLoop.discard(channel);
    }
  }

  @Override
  public void lost(int peer, Throwable cause) {
    Peer suspect = peers().get(peer);
    post(
        () ->
            loop.after(
                hasLeft(peer) ? Duration.ZERO : BENEFIT_OF_THE_DOUBT, () -> blame(suspect, cause)));
  }

  private void blame(Peer suspect, Throwable cause) {
    Departure departure = departures.get(suspect.rank());
    abort(
        departure != null
            ? departure.toException()
            : new RankFailedException(
                suspect.rank(),
                "%s cannot be reached from rank %s (%s). If it still runs, check the network"
                        .formatted(suspect, rank(), cause.getMessage())
                    + " between them, firewalls, and NCCL_SOCKET_IFNAME",
                cause));
  }

  void depart(int rank, boolean closed, byte[] words) {
    var departure = new Departure(peers().get(rank), closed, words);
    departures.put(rank, departure);
    departureListeners.forEach(listener -> listener.accept(departure));
  }

  boolean hasLeft(int rank) {
    return departures.containsKey(rank);
  }

  int hub() {
    return uplink.hub();
  }

  @Override
  public void onDeparture(Consumer<Departure> listener) {
    post(
        () -> {
          departureListeners.add(listener);
          departures.values().forEach(listener);
        });
  }

  @Override
  public void farewell(Supplier<byte[]> farewell) {
    this.farewell = farewell;
  }

  @Override
  public CompletableFuture<Survey> survey(Duration wait) {
    CompletableFuture<Survey> survey = promise();
    post(() -> surveys.ask(wait, survey::complete));
    return survey;
  }

  /** Answers {@code dl4j-dist status}. */
  Listener.Service observers() {
    return new Listener.Service(
        Secret.forObserving(settings()), proved -> surveys.report(proved.channel()));
  }

  @Override
  void leave(boolean closed) {
    Encoder frame = Op.LEAVE.frame().putBoolean(closed).putBytes(farewell.get());
    post(
        () -> {
          cleanups.forEach(Runnable::run);
          uplink.leave(frame, loop::stop);
        });
  }

  @Override
  void awaitGone() {
    loop.awaitEnd(settings().timeout().plus(SLACK));
  }
}
