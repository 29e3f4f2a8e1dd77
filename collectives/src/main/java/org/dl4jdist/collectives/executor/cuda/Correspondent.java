package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.executor.cuda.Notices.Notice;
import org.jspecify.annotations.Nullable;

/**
 * Matches this rank's sends and receives with one other rank's, or with its own.
 *
 * <p>Tags let messages overtake each other, but kernels on a stream cannot. So the hosts match
 * first: the sender offers each message, and the receiver accepts it once it has the receive. No
 * kernel is launched, and no multiprocessor is held, for a peer that has yet to make its call.
 */
final class Correspondent {
  /** Gives the pipe from one rank to another, and starts connecting it if it is new. */
  interface Pipes {
    Pipe between(int from, int to);
  }

  private final Group group;
  private final int peer;
  private final Pipes pipes;
  private final @Nullable Notices notices;
  private final Map<Long, Transfer> offered = new HashMap<>();

  // By tag. A tag is in at most one of the two.
  private final Map<Integer, Queue<Notice>> offers = new HashMap<>();
  private final Map<Integer, Queue<Transfer>> receives = new HashMap<>();

  private long sends;

  Correspondent(Group group, int peer, Pipes pipes) {
    this.group = group;
    this.peer = peer;
    this.pipes = pipes;
    notices = peer == group.rank() ? null : new Notices(group, peer);
  }

  void add(Transfer transfer) {
    Call call = transfer.call();
    if (call.operation() == Operation.SEND) {
      Notice offer = new Notice(false, sends++, call.tag(), call.type(), call.input().count());
      offered.put(offer.number(), transfer);
      if (notices == null) {
        read(offer);
      } else {
        notices.post(offer);
      }
    } else {
      Notice offer = take(offers, call.tag());
      if (offer == null) {
        receives.computeIfAbsent(call.tag(), tag -> new ArrayDeque<>()).add(transfer);
      } else {
        match(offer, transfer);
      }
    }
  }

  boolean advance() {
    if (notices == null) {
      return false;
    }
    boolean moved = notices.drain(this::read);
    return notices.flush() || moved;
  }

  private void read(Notice notice) {
    if (notice.accepted()) {
      Transfer send = takeOffered(notice);
      pipes.between(group.rank(), peer).add(send.call(), notice.number(), send);
      return;
    }
    Transfer receive = take(receives, notice.tag());
    if (receive == null) {
      offers.computeIfAbsent(notice.tag(), tag -> new ArrayDeque<>()).add(notice);
    } else {
      match(notice, receive);
    }
  }

  private void match(Notice offer, Transfer receive) {
    Buffer output = receive.call().output();
    if (offer.type() != output.type() || offer.count() != output.count()) {
      receive.discard();
      throw new CallMismatchException(
          "Rank %d sent %d x %s with tag %d, but rank %d expected %s."
              .formatted(
                  group.worldRank(peer),
                  offer.count(),
                  offer.type(),
                  offer.tag(),
                  group.worldRank(group.rank()),
                  output));
    }
    Pipe pipe = pipes.between(peer, group.rank());
    if (notices == null) {
      Transfer send = takeOffered(offer);
      pipe.add(Call.broadcast(output, send.call().input(), peer), offer.number(), send, receive);
    } else {
      notices.post(offer.accept());
      pipe.add(receive.call(), offer.number(), receive);
    }
  }

  private Transfer takeOffered(Notice notice) {
    return Objects.requireNonNull(offered.remove(notice.number()), "a message never offered");
  }

  private static <T> @Nullable T take(Map<Integer, Queue<T>> byTag, int tag) {
    Queue<T> waiting = byTag.get(tag);
    if (waiting == null) {
      return null;
    }
    if (waiting.size() == 1) {
      byTag.remove(tag);
    }
    return waiting.remove();
  }

  /** Drops the calls that were never matched. */
  void discard() {
    offered.values().forEach(Transfer::discard);
    receives.values().forEach(waiting -> waiting.forEach(Transfer::discard));
  }
}
