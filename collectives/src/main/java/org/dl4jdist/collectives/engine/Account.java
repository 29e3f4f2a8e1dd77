package org.dl4jdist.collectives.engine;

import java.util.List;
import java.util.Optional;
import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * An excerpt from one rank's {@link Ledger}, as it travels to another.
 *
 * @param collectives how many collectives the rank had started
 * @param entries some of them, in order
 */
record Account(long collectives, List<Entry> entries) {
  record Entry(long number, long digest, String text) {}

  static Account read(Decoder in) {
    return new Account(
        in.getLong(),
        in.getList(item -> new Entry(item.getLong(), item.getLong(), item.getString())));
  }

  Encoder write(Encoder out) {
    return out.putLong(collectives)
        .putList(entries, (item, e) -> item.putLong(e.number).putLong(e.digest).putString(e.text));
  }

  Optional<Entry> entry(long number) {
    return entries.stream().filter(entry -> entry.number == number).findFirst();
  }
}
