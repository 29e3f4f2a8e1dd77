package org.dl4jdist.collectives.engine;

import java.util.List;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * All the calls that a rank will ever make on a communicator. A call that needs more of it than
 * that can only hang, so it fails instead.
 *
 * @param messages its sends and receives, for each rank that it had any with
 * @param abandoned whether it has gone without finishing those calls
 */
record Farewell(Account account, List<Messages> messages, boolean abandoned) {
  /** Stands in for a rank that left the job before it knew of the communicator. */
  static final Farewell NEVER_JOINED = new Farewell(new Account(0, List.of()), List.of(), true);

  record Messages(int peer, long sends, long receives) {}

  static Farewell read(Decoder in) {
    return new Farewell(
        Account.read(in),
        in.getList(item -> new Messages(item.getInt(), item.getLong(), item.getLong())),
        in.getBoolean());
  }

  Encoder write(Encoder out) {
    return account
        .write(out)
        .putList(messages, (item, m) -> item.putInt(m.peer).putLong(m.sends).putLong(m.receives))
        .putBoolean(abandoned);
  }

  Messages with(int peer) {
    return messages.stream().filter(m -> m.peer == peer).findAny().orElse(new Messages(peer, 0, 0));
  }
}
