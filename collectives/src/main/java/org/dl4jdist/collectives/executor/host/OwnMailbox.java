package org.dl4jdist.collectives.executor.host;

import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.executor.Group;
import org.dl4jdist.collectives.memory.Memory;

/** A rank's messages to itself, which behave as any others do. */
final class OwnMailbox extends Mailbox {
  OwnMailbox(Group group) {
    super(group, group.rank());
  }

  @Override
  void send(Message send) {
    Buffer data = send.buffer;
    if (data.bytes() <= MAX_EAGER_BYTES && takesMore()) {
      arrive(send.tag, data.type(), data.count(), data.address());
      send.finish();
    } else {
      announce(send.tag, data.type(), data.count(), receive -> hand(send, receive));
    }
  }

  private static void hand(Message send, Message receive) {
    Memory.copy(send.buffer.address(), receive.buffer.address(), send.buffer.bytes());
    send.finish();
    receive.finish();
  }

  @Override
  boolean advance() {
    return false;
  }
}
