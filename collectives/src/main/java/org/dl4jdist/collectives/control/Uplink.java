package org.dl4jdist.collectives.control;

import java.io.IOException;
import java.util.List;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;
import org.dl4jdist.collectives.wire.WireFormatException;
import org.jspecify.annotations.Nullable;

/**
 * A rank's link to the coordinator, which follows the coordinator when it moves and becomes it when
 * this rank's turn comes. Used on the control thread only.
 */
final class Uplink implements Link.Receiver {
  private static final String PURPOSE = "control/uplink";

  private final EventLoop loop;
  private final Member member;
  private final Sockets sockets;
  private Link incoming;

  /** Differs from {@link #incoming} during a move, and holds what is sent meanwhile. */
  private Link outgoing;

  private int hub;
  private @Nullable Coordinator coordinator;
  private @Nullable Runnable whenGone;

  Uplink(
      EventLoop loop,
      Member member,
      Sockets sockets,
      Link link,
      @Nullable Coordinator coordinator) {
    this.loop = loop;
    this.member = member;
    this.sockets = sockets;
    this.incoming = link;
    this.outgoing = link;
    this.coordinator = coordinator;
  }

  void start() {
    incoming.handTo(this);
    incoming.watch(member.settings().timeout());
  }

  /** The rank beside which the coordinator runs. */
  int hub() {
    return hub;
  }

  void send(Encoder frame) {
    outgoing.send(frame);
  }

  /** Sends the last frame, and runs {@code gone} when nobody depends on this rank any more. */
  void leave(Encoder farewell, Runnable gone) {
    whenGone = gone;
    outgoing.send(farewell);
    outgoing.finish();
    if (member.failure() != null) {
      incoming.expire();
      outgoing.expire();
    }
    finishIfGone();
  }

  @Override
  public void frame(Link link, Decoder frame) {
    switch (frame.getEnum(Op.class)) {
      case MESSAGE -> member.deliver(rank(frame), frame.getString(), frame.getBytes());
      case ABORT -> member.learn(Failures.read(frame));
      case LEAVE -> member.depart(rank(frame), frame.getBoolean(), frame.getBytes());
      case PAUSE -> pause();
      case MOVE -> move(frame.getList(this::rank));
      default -> throw new WireFormatException("the coordinator sent what only a rank may");
    }
  }

  @Override
  public void ended(Link link, IOException cause) {
    if (!link.equals(incoming)) {
      return;
    }
    outgoing.end(cause);
    if (whenGone == null) {
      member.learn(Failures.vanished(hub, member.peers().get(hub), cause));
    }
    finishIfGone();
  }

  private int rank(Decoder frame) {
    return frame.getIndex(member.size());
  }

  private void pause() {
    // A rank that is leaving has answered already, with its farewell.
    if (whenGone == null) {
      outgoing.send(Op.PAUSE.frame());
      outgoing = new Link(loop, this);
    }
  }

  private void move(List<Integer> remaining) {
    Link old = incoming;
    Link next = outgoing;
    incoming = next;
    old.end(new IOException("the coordinator moved"));
    hub = remaining.get(0);
    if (hub == member.rank()) {
      coordinator = new Coordinator(loop, member.settings(), member.peers());
      for (int rank : remaining) {
        sockets.accept(rank, PURPOSE, coordinator.reserve(rank)::attach);
      }
    }
    next.watch(member.settings().timeout());
    sockets.dial(hub, PURPOSE, next::attach, next::end);
  }

  private void finishIfGone() {
    if (whenGone != null && incoming.hasEnded()) {
      if (coordinator == null) {
        whenGone.run();
      } else {
        coordinator.whenDone(whenGone);
      }
    }
  }
}
