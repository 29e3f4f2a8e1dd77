package org.dl4jdist.collectives.executor.host;

import java.util.ArrayDeque;
import java.util.Deque;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.Receiver;
import org.dl4jdist.collectives.transport.Sender;
import org.jspecify.annotations.Nullable;

/**
 * Messages to and from another rank, over one connection each way.
 *
 * <p>A small message is one slot. A large one is offered, and its data flows only after the peer
 * has a receive for it and has accepted. So every slot that arrives can be taken at once, and no
 * message blocks another. Data flows in the order of acceptance. A slot's signature holds its kind,
 * the element type, and a tag or an offer's number.
 */
final class PeerMailbox extends Mailbox {
  private enum Kind {
    WHOLE,
    OFFER,
    ACCEPT,
    DATA
  }

  private static final Kind[] KINDS = Kind.values();
  private static final ElementType[] TYPES = ElementType.values();

  /** How many slots one call of {@link #advance} moves each way, so that others get their turn. */
  private static final int BURST = 8;

  private final int peer;
  private final Links links;
  private final int slotBytes;
  private @Nullable Sender sender;
  private @Nullable Receiver receiver;

  // A large send passes through the first four in turn, and a large receive through the last two.
  private final Deque<Message> unsent = new ArrayDeque<>();
  private final Deque<Message> offered = new ArrayDeque<>();
  private final Deque<Message> flowing = new ArrayDeque<>();
  private final Deque<Message> onLoan = new ArrayDeque<>();
  private final Deque<Message> toAccept = new ArrayDeque<>();
  private final Deque<Message> filling = new ArrayDeque<>();

  private int offersSent;
  private int offersSeen;

  PeerMailbox(Group group, int peer, Links links, int slotBytes) {
    super(group, peer);
    this.peer = peer;
    this.links = links;
    this.slotBytes = slotBytes;
  }

  @Override
  void send(Message send) {
    unsent.add(send);
  }

  @Override
  boolean advance() {
    boolean moved = takeIn();
    if (sender == null && (!unsent.isEmpty() || !toAccept.isEmpty())) {
      sender = links.to(peer, 0).orElse(null);
    }
    return (sender != null && giveOut(sender)) || moved;
  }

  private boolean takeIn() {
    if (receiver == null) {
      receiver = links.from(peer, 0).orElse(null);
    }
    int taken = 0;
    while (receiver != null && taken < BURST && takesMore() && receiver.hasMessage()) {
      read(receiver.signature(), receiver.payload(), (int) receiver.bytes());
      receiver.release();
      taken++;
    }
    return taken > 0;
  }

  private void read(long signature, long payload, int bytes) {
    ElementType type = TYPES[(int) (signature >>> 32) & 0xff];
    int label = (int) signature;
    switch (KINDS[(int) (signature >>> 40)]) {
      case WHOLE -> arrive(label, type, bytes / type.bytes(), payload);
      case OFFER -> {
        int offer = offersSeen++;
        announce(label, type, Memory.getLong(payload), receive -> accept(receive, offer));
      }
      case ACCEPT -> flowing.add(expected(take(offered, send -> send.offer == label)));
      case DATA -> fill(expected(filling.peek()), payload, bytes);
    }
  }

  private void accept(Message receive, int offer) {
    receive.offer = offer;
    toAccept.add(receive);
  }

  private void fill(Message receive, long payload, int bytes) {
    int fitting = (int) Math.min(bytes, receive.remainingBytes());
    Memory.copy(payload, receive.buffer.address() + receive.movedBytes, fitting);
    receive.movedBytes += fitting;
    if (receive.remainingBytes() == 0) {
      filling.remove().finish();
    }
  }

  private Message expected(@Nullable Message message) {
    if (message == null) {
      throw new IllegalStateException("Rank " + peer + " sent a slot that belongs to no message");
    }
    return message;
  }

  private boolean giveOut(Sender out) {
    int given = 0;
    while (given < BURST && hasSlotToGive() && out.hasRoom()) {
      if (!toAccept.isEmpty()) {
        Message receive = toAccept.remove();
        out.publish(0, signature(Kind.ACCEPT, receive, receive.offer));
        filling.add(receive);
      } else if (!unsent.isEmpty()) {
        open(unsent.remove(), out);
      } else {
        pour(flowing.element(), out);
      }
      given++;
    }
    boolean returned = !onLoan.isEmpty() && !out.borrows();
    while (returned && !onLoan.isEmpty()) {
      onLoan.remove().finish();
    }
    return given > 0 || returned;
  }

  private boolean hasSlotToGive() {
    return !toAccept.isEmpty() || !unsent.isEmpty() || !flowing.isEmpty();
  }

  private void open(Message send, Sender out) {
    Buffer data = send.buffer;
    if (data.bytes() <= Math.min(slotBytes, MAX_EAGER_BYTES)) {
      Memory.copy(data.address(), out.payload((int) data.bytes()), data.bytes());
      out.publish((int) data.bytes(), signature(Kind.WHOLE, send, send.tag));
      send.finish();
    } else {
      Memory.putLong(out.payload(Long.BYTES), data.count());
      out.publish(Long.BYTES, signature(Kind.OFFER, send, send.tag));
      send.offer = offersSent++;
      offered.add(send);
    }
  }

  private void pour(Message send, Sender out) {
    int bytes = (int) Math.min(slotBytes, send.remainingBytes());
    out.send(send.buffer.address() + send.movedBytes, bytes, signature(Kind.DATA, send, 0));
    send.movedBytes += bytes;
    if (send.remainingBytes() == 0) {
      onLoan.add(flowing.remove());
    }
  }

  private static long signature(Kind kind, Message message, int label) {
    long type = message.buffer.type().ordinal();
    return ((long) kind.ordinal() << 40) | (type << 32) | Integer.toUnsignedLong(label);
  }
}
