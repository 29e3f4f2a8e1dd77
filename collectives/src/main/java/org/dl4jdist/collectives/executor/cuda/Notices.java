package org.dl4jdist.collectives.executor.cuda;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.memory.Memory;
import org.dl4jdist.collectives.transport.FifoShape;
import org.dl4jdist.collectives.transport.Lane;
import org.dl4jdist.collectives.transport.Receiver;
import org.dl4jdist.collectives.transport.Request;
import org.dl4jdist.collectives.transport.Sender;

/** The words, both ways and in host memory, by which two ranks match their sends and receives. */
final class Notices {
  /**
   * A sender's offer of a message, or the receiver's acceptance of it.
   *
   * @param number counts the sender's messages to this receiver
   */
  record Notice(boolean accepted, long number, int tag, ElementType type, long count) {
    Notice accept() {
      return new Notice(true, number, tag, type, count);
    }
  }

  private static final int WORDS = 5;
  private static final FifoShape SHAPE = new FifoShape(32, 128);

  /** Beyond every channel that carries data. */
  private static final int CHANNEL = 1 << 16;

  private final CompletableFuture<Sender> outward;
  private final CompletableFuture<Receiver> inward;
  private final Queue<Notice> outbox = new ArrayDeque<>();

  Notices(Group group, int peer) {
    Request request = Request.onHost(group.lane(Lane.Use.DEVICE_MESSAGES, CHANNEL), SHAPE);
    outward = group.connect(peer, true, request).thenApply(Sender::new);
    inward = group.connect(peer, false, request).thenApply(Receiver::new);
  }

  void post(Notice notice) {
    outbox.add(notice);
  }

  /** Sends what there is room for, and returns whether that was anything. */
  boolean flush() {
    Sender sender = outward.isDone() ? outward.join() : null;
    boolean moved = false;
    while (sender != null && !outbox.isEmpty() && sender.hasRoom()) {
      Notice notice = outbox.remove();
      long[] words = {
        notice.accepted ? 1 : 0, notice.number, notice.tag, notice.type.ordinal(), notice.count
      };
      Memory.write(sender.payload(WORDS * Long.BYTES), words, WORDS);
      sender.publish(WORDS * Long.BYTES, 0);
      moved = true;
    }
    return moved;
  }

  /** Hands over what has arrived, and returns whether that was anything. */
  boolean drain(Consumer<Notice> reader) {
    Receiver receiver = inward.isDone() ? inward.join() : null;
    boolean moved = false;
    while (receiver != null && receiver.hasMessage()) {
      long[] words = new long[WORDS];
      Memory.read(receiver.payload(), words, WORDS);
      receiver.release();
      ElementType type = ElementType.values()[(int) words[3]];
      reader.accept(new Notice(words[0] != 0, words[1], (int) words[2], type, words[4]));
      moved = true;
    }
    return moved;
  }
}
