package org.dl4jdist.collectives.executor.host;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.dl4jdist.collectives.CallMismatchException;
import org.dl4jdist.collectives.ElementType;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.memory.Memory;
import org.jspecify.annotations.Nullable;

/**
 * The sends and receives between this rank and one peer. A receive takes the oldest message with
 * its tag, whichever of the two comes first.
 */
abstract class Mailbox {
  /** A message up to this size is sent at once; a larger one waits for its receive. */
  static final int MAX_EAGER_BYTES = 32 << 10;

  /** Past this much memory in messages that nobody has asked for, no more are taken in. */
  private static final long MAX_EARLY_BYTES = 64 << 20;

  private static final int BYTES_TO_REMEMBER_ONE = 128;

  private record Early(
      int tag, ElementType type, long count, int held, Consumer<Message> deliver) {}

  private final Group group;
  private final int peer;
  private final Deque<Message> receives = new ArrayDeque<>();
  private final Deque<Early> early = new ArrayDeque<>();
  private long earlyBytes;

  Mailbox(Group group, int peer) {
    this.group = group;
    this.peer = peer;
  }

  abstract void send(Message send);

  /** Moves what can be moved, and returns whether that was anything. */
  abstract boolean advance();

  final void receive(Message receive) {
    Early waiting = take(early, message -> message.tag == receive.tag);
    if (waiting == null) {
      receives.add(receive);
    } else {
      earlyBytes -= waiting.held;
      check(receive, waiting.type, waiting.count);
      waiting.deliver.accept(receive);
    }
  }

  final boolean takesMore() {
    return earlyBytes < MAX_EARLY_BYTES;
  }

  /** Takes in a small message, whose data is valid only during this call. */
  final void arrive(int tag, ElementType type, long count, long address) {
    int bytes = (int) count * type.bytes();
    Message receive = match(tag, type, count);
    if (receive != null) {
      Memory.copy(address, receive.buffer.address(), bytes);
      receive.finish();
      return;
    }
    byte[] data = new byte[bytes];
    if (bytes > 0) {
      Memory.read(address, data, bytes);
    }
    keep(tag, type, count, bytes, late -> deliver(data, late));
  }

  /** Takes in the news of a large message; {@code accept} starts it once it has a receive. */
  final void announce(int tag, ElementType type, long count, Consumer<Message> accept) {
    Message receive = match(tag, type, count);
    if (receive == null) {
      keep(tag, type, count, 0, accept);
    } else {
      accept.accept(receive);
    }
  }

  private static void deliver(byte[] data, Message receive) {
    if (data.length > 0) {
      Memory.write(receive.buffer.address(), data, data.length);
    }
    receive.finish();
  }

  private void keep(int tag, ElementType type, long count, int bytes, Consumer<Message> deliver) {
    early.add(new Early(tag, type, count, bytes + BYTES_TO_REMEMBER_ONE, deliver));
    earlyBytes += bytes + BYTES_TO_REMEMBER_ONE;
  }

  private @Nullable Message match(int tag, ElementType type, long count) {
    Message receive = take(receives, message -> message.tag == tag);
    if (receive != null) {
      check(receive, type, count);
    }
    return receive;
  }

  private void check(Message receive, ElementType type, long count) {
    if (receive.buffer.type() != type || receive.buffer.count() != count) {
      throw new CallMismatchException(
          ("A send and its receive disagree, with tag %d:%n  rank %d: send of %d x %s%n"
                  + "  rank %d: receive of %d x %s%nBoth must pass the same type and count.")
              .formatted(
                  receive.tag,
                  group.worldRank(peer),
                  count,
                  type,
                  group.worldRank(group.rank()),
                  receive.buffer.count(),
                  receive.buffer.type()));
    }
  }

  /** Removes and returns the first item that passes a test. */
  static <T> @Nullable T take(Deque<T> items, Predicate<T> test) {
    for (Iterator<T> each = items.iterator(); each.hasNext(); ) {
      T item = each.next();
      if (test.test(item)) {
        each.remove();
        return item;
      }
    }
    return null;
  }
}
