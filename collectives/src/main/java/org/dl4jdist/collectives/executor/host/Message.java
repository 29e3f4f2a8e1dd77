package org.dl4jdist.collectives.executor.host;

import java.util.function.IntFunction;
import org.dl4jdist.collectives.Buffer;
import org.dl4jdist.collectives.Call;
import org.dl4jdist.collectives.Operation;
import org.dl4jdist.collectives.executor.Task;
import org.jspecify.annotations.Nullable;

/** A send or a receive in progress. Its mailbox does the work. */
final class Message implements Task {
  final Buffer buffer;
  final int tag;

  /** For a large message: its number among the offers made on its connection. */
  int offer;

  long movedBytes;

  private final Call call;
  private final IntFunction<Mailbox> mailboxes;
  private @Nullable Mailbox mailbox;
  private boolean done;

  Message(Call call, IntFunction<Mailbox> mailboxes) {
    this.call = call;
    this.mailboxes = mailboxes;
    buffer = call.operation() == Operation.SEND ? call.input() : call.output();
    tag = call.tag();
  }

  @Override
  public boolean advance() {
    if (mailbox != null) {
      return done || mailbox.advance();
    }
    mailbox = mailboxes.apply(call.peer());
    if (call.operation() == Operation.SEND) {
      mailbox.send(this);
    } else {
      mailbox.receive(this);
    }
    if (!done) {
      mailbox.advance();
    }
    return true;
  }

  @Override
  public boolean isDone() {
    return done;
  }

  void finish() {
    done = true;
  }

  long remainingBytes() {
    return buffer.bytes() - movedBytes;
  }
}
