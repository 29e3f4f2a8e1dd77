package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.dl4jdist.collectives.DistributedException;
import org.dl4jdist.collectives.settings.Settings;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.Frames;
import org.dl4jdist.collectives.wire.WireFormatException;

/**
 * The hub of the control channel. It relays messages, notices a rank that dies or falls silent, and
 * decides which failure was first. Used on the control thread only.
 *
 * <p>It runs beside the lowest rank that is still in the job. When that rank leaves before others,
 * it pauses them, so that no frame is in flight, and tells them to move to the next.
 */
final class Coordinator {
  /** Ranks mostly leave together; a moment's patience spares a move. */
  private static final Duration PATIENCE = Duration.ofMillis(50);

  private final EventLoop loop;
  private final Settings settings;
  private final List<Peer> peers;
  private final Map<Integer, Link> present = new TreeMap<>();
  private final Set<Integer> paused = new HashSet<>();
  private int openLinks;
  private boolean aborted;
  private boolean retiring;
  private Runnable whenDone = () -> {};

  Coordinator(EventLoop loop, Settings settings, List<Peer> peers) {
    this.loop = loop;
    this.settings = settings;
    this.peers = peers;
  }

  void seat(int rank, Link link) {
    link.handTo(new Seat(rank));
    watch(rank, link);
  }

  /** Seats a rank that has yet to connect. */
  Link reserve(int rank) {
    return watch(rank, new Link(loop, new Seat(rank)));
  }

  private Link watch(int rank, Link link) {
    present.put(rank, link);
    openLinks++;
    link.watch(settings.timeout());
    return link;
  }

  boolean hasLeft(int rank) {
    return rank < peers.size() && !present.containsKey(rank);
  }

  /** Runs {@code task} once no link is left. */
  void whenDone(Runnable task) {
    whenDone = task;
    if (openLinks == 0) {
      task.run();
    }
  }

  private final class Seat implements Link.Receiver {
    private final int rank;

    Seat(int rank) {
      this.rank = rank;
    }

    @Override
    public void frame(Link link, Decoder frame) {
      switch (frame.getEnum(Op.class)) {
        case MESSAGE -> relay(rank, frame);
        case ABORT -> abort(Failures.read(frame));
        case LEAVE -> leave(rank, frame);
        case PAUSE -> paused.add(rank);
        case GIVE_UP -> {} // It crossed the roster on the way.
        default -> throw new WireFormatException("a rank sent what only a coordinator may");
      }
      advance();
    }

    @Override
    public void ended(Link link, IOException cause) {
      if (present.remove(rank) != null) {
        abort(Failures.vanished(rank, peers.get(rank), cause));
        advance();
      }
      if (--openLinks == 0) {
        whenDone.run();
      }
    }
  }

  private void relay(int from, Decoder frame) {
    Link to = present.get(frame.getIndex(peers.size()));
    if (to != null) {
      to.send(
          Op.MESSAGE.frame().putInt(from).putString(frame.getString()).putBytes(frame.getBytes()));
    }
  }

  private void abort(DistributedException failure) {
    if (!aborted) {
      aborted = true;
      broadcast(Failures.frame(failure));
    }
  }

  private void leave(int rank, Decoder frame) {
    boolean closed = frame.getBoolean();
    byte[] farewell = frame.getBytes();
    present.remove(rank);
    broadcast(Op.LEAVE.frame().putInt(rank).putBoolean(closed).putBytes(farewell));
    if (rank == settings.rank()) {
      retiring = true;
      loop.after(PATIENCE, () -> broadcast(Op.PAUSE.frame()));
    }
  }

  /** Lets everyone go once this rank has left and they are paused, or have failed anyway. */
  private void advance() {
    if (!retiring || !(aborted || paused.containsAll(present.keySet()))) {
      return;
    }
    if (!aborted) {
      broadcast(Op.MOVE.frame().putList(present.keySet(), Encoder::putInt));
    }
    for (Link link : present.values()) {
      link.finish();
      link.expire();
    }
    present.clear();
  }

  private void broadcast(Encoder message) {
    ByteBuffer frame = Frames.wrap(message.toBytes());
    present.values().forEach(link -> link.send(frame));
  }
}
