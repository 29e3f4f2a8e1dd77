package org.dl4jdist.collectives.control;

import org.dl4jdist.collectives.wire.Decoder;
import org.dl4jdist.collectives.wire.Encoder;

/**
 * What a dialer wants. It is signed in the handshake.
 *
 * @param kind which decides the key
 * @param from the dialer's rank
 * @param purpose for a data socket, the name under which it is accepted
 */
record Intent(Kind kind, int from, String purpose) {
  enum Kind {
    JOIN,
    DATA,
    OBSERVE
  }

  Encoder write(Encoder out) {
    return out.putEnum(kind).putInt(from).putString(purpose);
  }

  static Intent read(Decoder in) {
    return new Intent(in.getEnum(Kind.class), in.getInt(), in.getString());
  }
}
